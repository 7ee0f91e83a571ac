package dev.oneflight.loadtest.sim;

import com.fasterxml.jackson.core.io.JsonStringEncoder;

/**
 * One call's reply in the wire format of its API. Text that is passed in is already escaped for
 * JSON. A tool call's arguments are {@code {"text":"TEXT"}}.
 */
abstract class Shape {
  static final long CREATED = 1_790_000_000;
  static final String ARGUMENTS_START = "{\\\"text\\\":\\\"";
  static final String ARGUMENTS_END = "\\\"}";

  final long call;
  final Question question;
  final String model;
  final String tool;

  Shape(long call, Question question) {
    this.call = call;
    this.question = question;
    model = escape(question.model);
    tool = escape(question.tool);
  }

  static Shape of(String path, long call, Question question) {
    if (path.contains("/responses")) {
      return new ResponsesShape(call, question);
    }
    if (path.contains("/embeddings")) {
      return new EmbeddingsShape(call, question);
    }
    return path.contains("/messages")
        ? new MessagesShape(call, question)
        : new ChatShape(call, question);
  }

  static String escape(String text) {
    return new String(JsonStringEncoder.getInstance().quoteAsString(text));
  }

  /** The events before the first token. */
  abstract String opening();

  abstract String delta(String text);

  /** The events after the last token. */
  abstract String closing(String text, int tokens);

  /** The body of a reply that is not streamed. */
  abstract String whole(String text, int tokens);

  /** The output tokens that the reply's usage reports. */
  int billed(int tokens) {
    return tokens;
  }

  String error(int status) {
    String type = status >= 500 ? "server_error" : "invalid_request_error";
    return "{\"error\":{\"message\":\""
        + errorMessage(status)
        + "\",\"type\":\""
        + (status == 429 ? "rate_limit_error" : type)
        + "\",\"param\":null,\"code\":null}}";
  }

  String errorEvent() {
    return "data: " + error(500) + "\n\n";
  }

  final String errorMessage(int status) {
    return "Simulated " + status + " from call " + call + ".";
  }

  final boolean callsTool() {
    return !tool.isEmpty();
  }

  /** An event of an API that names its events, with the members that follow "type". */
  static String named(String type, String members) {
    return "event: " + type + "\ndata: {\"type\":\"" + type + "\"" + members + "}\n\n";
  }
}
