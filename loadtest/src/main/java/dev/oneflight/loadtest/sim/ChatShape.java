package dev.oneflight.loadtest.sim;

/** OpenAI Chat Completions. */
class ChatShape extends Shape {
  ChatShape(long call, Question question) {
    super(call, question);
  }

  @Override
  String opening() {
    String first =
        callsTool() ? "null,\"tool_calls\":" + toolCalls("\"index\":0,", ARGUMENTS_START) : "\"\"";
    return chunk("{\"role\":\"assistant\",\"content\":" + first + "}", "null");
  }

  @Override
  String delta(String text) {
    return chunk(
        callsTool()
            ? "{\"tool_calls\":[{\"index\":0,\"function\":{\"arguments\":\"" + text + "\"}}]}"
            : "{\"content\":\"" + text + "\"}",
        "null");
  }

  @Override
  String closing(String text, int tokens) {
    String usage =
        question.includeUsage ? "data: " + start(".chunk") + "[]," + usage(tokens) + "}\n\n" : "";
    return (callsTool() ? delta(ARGUMENTS_END) : "")
        + chunk("{}", finishReason())
        + usage
        + "data: [DONE]\n\n";
  }

  @Override
  String whole(String text, int tokens) {
    String content =
        callsTool()
            ? "null,\"tool_calls\":" + toolCalls("", ARGUMENTS_START + text + ARGUMENTS_END)
            : "\"" + text + "\"";
    return start("")
        + "[{\"index\":0,\"message\":{\"role\":\"assistant\",\"content\":"
        + content
        + ",\"refusal\":null},\"finish_reason\":"
        + finishReason()
        + "}],"
        + usage(tokens)
        + "}";
  }

  private String chunk(String delta, String finishReason) {
    return "data: "
        + start(".chunk")
        + "[{\"index\":0,\"delta\":"
        + delta
        + ",\"finish_reason\":"
        + finishReason
        + "}]}\n\n";
  }

  private String start(String kind) {
    return "{\"id\":\"chatcmpl-"
        + call
        + "\",\"object\":\"chat.completion"
        + kind
        + "\",\"created\":"
        + CREATED
        + ",\"model\":\""
        + model
        + "\",\"choices\":";
  }

  private String toolCalls(String index, String arguments) {
    return "[{"
        + index
        + "\"id\":\"call_"
        + call
        + "\",\"type\":\"function\",\"function\":{\"name\":\""
        + tool
        + "\",\"arguments\":\""
        + arguments
        + "\"}}]";
  }

  private String finishReason() {
    return callsTool() ? "\"tool_calls\"" : "\"stop\"";
  }

  private String usage(int tokens) {
    return "\"usage\":{\"prompt_tokens\":"
        + question.inputTokens
        + ",\"completion_tokens\":"
        + tokens
        + ",\"total_tokens\":"
        + (question.inputTokens + tokens)
        + "}";
  }
}
