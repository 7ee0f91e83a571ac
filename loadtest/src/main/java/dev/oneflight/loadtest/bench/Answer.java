package dev.oneflight.loadtest.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;

/** What the instant upstream can answer, about 1 KiB each. A request's credential picks one. */
enum Answer {
  CHAT("/v1/chat/completions", chat()),
  /** For large requests: it is sent only once the whole request has been read. */
  CHAT_AFTER_BODY("/v1/chat/completions", chat()),
  /** For typed gRPC calls, which ask for a stream. */
  CHAT_STREAM("/v1/chat/completions", chatEvent(Inputs.ANSWER_TEXT) + Inputs.END_OF_STREAM),
  MESSAGES(
      "/v1/messages",
      """
      {"id":"msg_1","type":"message","role":"assistant","model":"bench","content":[{"type":"text",\
      "text":"%s"}],"stop_reason":"end_turn","usage":{"input_tokens":250,"output_tokens":200}}"""
          .formatted(Inputs.ANSWER_TEXT)),
  RESPONSES(
      "/v1/responses",
      """
      {"id":"resp_1","object":"response","status":"completed","model":"bench","error":null,\
      "output":[{"type":"message","role":"assistant","content":[{"type":"output_text",\
      "text":"%s"}]}],"usage":{"input_tokens":250,"output_tokens":200}}"""
          .formatted(Inputs.ANSWER_TEXT)),
  EMBEDDINGS(
      "/v1/embeddings",
      """
      {"object":"list","data":[{"object":"embedding","index":0,"embedding":[%s0.5]}],\
      "model":"bench","usage":{"prompt_tokens":250,"total_tokens":250}}"""
          .formatted("0.01234567,-0.0765432,".repeat(40)));

  /** Random, because LiteLLM takes one of these keys as its master key. */
  private static final String KEY_PREFIX = "sk-" + UUID.randomUUID() + "-";

  final String path;
  final String body;

  Answer(String path, String body) {
    this.path = path;
    this.body = body;
  }

  String key() {
    return KEY_PREFIX + name();
  }

  /** The value of the Authorization header that gets this answer. */
  String credential() {
    return "Bearer " + key();
  }

  int length() {
    return body.getBytes(UTF_8).length;
  }

  private static String chatEvent(String text) {
    return """
        data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1700000000,\
        "model":"bench","choices":[{"index":0,"delta":{"content":"%s"},"finish_reason":null}]}

        """
        .formatted(text);
  }

  private static String chat() {
    return """
        {"id":"chatcmpl-1","object":"chat.completion","created":1700000000,"model":"bench",\
        "choices":[{"index":0,"message":{"role":"assistant","content":"%s"},\
        "finish_reason":"stop"}],\
        "usage":{"prompt_tokens":250,"completion_tokens":200,"total_tokens":450}}"""
        .formatted(Inputs.ANSWER_TEXT);
  }
}
