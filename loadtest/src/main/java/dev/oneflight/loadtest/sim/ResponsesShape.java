package dev.oneflight.loadtest.sim;

/** OpenAI Responses. */
final class ResponsesShape extends Shape {
  private int sequence;

  ResponsesShape(long call, Question question) {
    super(call, question);
  }

  @Override
  String opening() {
    String response = ",\"response\":" + response("in_progress", "", "null");
    return event("response.created", response)
        + event("response.in_progress", response)
        + event(
            "response.output_item.added",
            ",\"output_index\":0,\"item\":" + item("in_progress", "", ""))
        + (callsTool()
            ? delta(ARGUMENTS_START)
            : inItem("content_part.added", "\"part\":" + part("")));
  }

  @Override
  String delta(String text) {
    return callsTool()
        ? inItem("function_call_arguments.delta", "\"delta\":\"" + text + "\"")
        : inItem("output_text.delta", "\"delta\":\"" + text + "\",\"logprobs\":[]");
  }

  @Override
  String closing(String text, int tokens) {
    String done =
        callsTool()
            ? delta(ARGUMENTS_END)
                + inItem(
                    "function_call_arguments.done",
                    "\"name\":\"" + tool + "\",\"arguments\":\"" + arguments(text) + "\"")
            : inItem("output_text.done", "\"text\":\"" + text + "\",\"logprobs\":[]")
                + inItem("content_part.done", "\"part\":" + part(text));
    return done
        + event("response.output_item.done", ",\"output_index\":0,\"item\":" + finishedItem(text))
        + event("response.completed", ",\"response\":" + whole(text, tokens));
  }

  @Override
  String whole(String text, int tokens) {
    String usage =
        "{\"input_tokens\":"
            + question.inputTokens
            + ",\"input_tokens_details\":{\"cached_tokens\":0},\"output_tokens\":"
            + tokens
            + ",\"output_tokens_details\":{\"reasoning_tokens\":0},\"total_tokens\":"
            + (question.inputTokens + tokens)
            + "}";
    return response("completed", finishedItem(text), usage);
  }

  @Override
  String errorEvent() {
    return event(
        "error",
        ",\"error\":{\"type\":\"server_error\",\"code\":\"server_error\",\"param\":null,\"message\":\""
            + errorMessage(500)
            + "\"}");
  }

  private String response(String status, String output, String usage) {
    return "{\"id\":\"resp_"
        + call
        + "\",\"object\":\"response\",\"created_at\":"
        + CREATED
        + ",\"status\":\""
        + status
        + "\",\"error\":null,\"incomplete_details\":null,\"model\":\""
        + model
        + "\",\"output\":["
        + output
        + "],\"parallel_tool_calls\":true,\"tool_choice\":\"auto\",\"tools\":[],\"usage\":"
        + usage
        + "}";
  }

  private String finishedItem(String text) {
    return item("completed", part(text), arguments(text));
  }

  private String item(String status, String content, String arguments) {
    String rest =
        callsTool()
            ? "\"function_call\",\"call_id\":\"call_%s\",\"name\":\"%s\",\"arguments\":\"%s\""
                .formatted(call, tool, arguments)
            : "\"message\",\"role\":\"assistant\",\"content\":[" + content + "]";
    return "{\"id\":\"item_" + call + "\",\"status\":\"" + status + "\",\"type\":" + rest + "}";
  }

  private static String arguments(String text) {
    return ARGUMENTS_START + text + ARGUMENTS_END;
  }

  private static String part(String text) {
    return "{\"type\":\"output_text\",\"text\":\"" + text + "\",\"annotations\":[]}";
  }

  private String inItem(String type, String members) {
    String place = ",\"item_id\":\"item_" + call + "\",\"output_index\":0,";
    return event("response." + type, place + (callsTool() ? "" : "\"content_index\":0,") + members);
  }

  private String event(String type, String members) {
    return named(type, ",\"sequence_number\":" + sequence++ + members);
  }
}
