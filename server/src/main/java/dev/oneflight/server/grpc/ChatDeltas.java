package dev.oneflight.server.grpc;

import static dev.oneflight.server.api.ReplyJson.text;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.oneflight.server.api.ReplyJson;
import dev.oneflight.server.api.Sse;
import dev.oneflight.server.api.SseEvent;
import dev.oneflight.server.common.Digest;
import dev.oneflight.v1.Delta;
import dev.oneflight.v1.ToolCall;
import java.util.ArrayList;
import java.util.List;

/**
 * Decodes a Chat Completions reply into deltas. An event's deltas depend on that event alone, so
 * every reader gets the same ones, wherever it starts and however the log is cut.
 */
public final class ChatDeltas {
  /** Keeps the indexes that are made up apart from a provider's own. */
  private static final int MADE_UP = 1 << 30;

  /**
   * A delta and its place in the chunk. An event that ends at byte b and gives k deltas places them
   * at b-k+1 to b.
   */
  public record Placed(int offset, Delta delta) {}

  private ChatDeltas() {}

  /**
   * Decodes whole SSE blocks or, if not {@code stream}, a whole body. Skips what it cannot read.
   */
  public static List<Placed> of(byte[] chunk, boolean stream) {
    List<Placed> placed = new ArrayList<>();
    for (int from = 0, to; from < chunk.length; from = to) {
      int end = stream ? Sse.eventEnd(chunk, from, chunk.length) : -1;
      to = end < 0 ? chunk.length : end;
      String json = stream ? SseEvent.parse(chunk, from, to).data() : new String(chunk, UTF_8);
      List<Delta> deltas = deltas(json, stream);
      for (int i = 0; i < deltas.size(); i++) {
        placed.add(new Placed(to - deltas.size() + 1 + i, deltas.get(i)));
      }
    }
    return placed;
  }

  private static List<Delta> deltas(String json, boolean stream) {
    List<Delta> deltas = new ArrayList<>();
    int position = 0;
    for (JsonNode choice : ReplyJson.object(json).path("choices")) {
      int index = choice.path("index").asInt(position++);
      JsonNode message = choice.path(stream ? "delta" : "message");
      Delta.Builder delta =
          Delta.newBuilder()
              .setText(joined(message.path("content"), "text"))
              .setReasoning(reasoning(message))
              .setRefusal(text(message, "refusal"))
              .setFinishReason(text(choice, "finish_reason"));
      toolCalls(message, stream, delta);
      if (!delta.build().equals(Delta.getDefaultInstance())) {
        deltas.add(delta.setChoice(index).build());
      }
    }
    return deltas;
  }

  /** Servers that send it under two names send the same text twice. */
  private static String reasoning(JsonNode message) {
    for (String key : List.of("reasoning_content", "reasoning", "reasoning_details")) {
      String reasoning = joined(message.path(key), "text");
      if (!reasoning.isEmpty()) {
        return reasoning;
      }
    }
    JsonNode content = message.path("content");
    return content.isArray() ? joined(content, "thinking") : "";
  }

  /** A string, or what the parts of an array hold under {@code key}, as Mistral sends it. */
  private static String joined(JsonNode value, String key) {
    if (!value.isArray()) {
      return value.isTextual() ? value.textValue() : "";
    }
    StringBuilder text = new StringBuilder();
    for (JsonNode part : value) {
      text.append(joined(part.path(key), "text"));
    }
    return text.toString();
  }

  private static void toolCalls(JsonNode message, boolean stream, Delta.Builder delta) {
    int position = 0;
    for (JsonNode call : message.path("tool_calls")) {
      ToolCall.Builder fragment =
          call.has("custom")
              ? fragment(call.path("custom"), "input")
              : fragment(call.path("function"), "arguments");
      fragment.setId(text(call, "id"));
      if (!fragment.build().equals(ToolCall.getDefaultInstance())) {
        delta.addToolCalls(fragment.setIndex(stream ? index(call, fragment, position) : position));
      }
      position++;
    }
    if (!message.path("function_call").isEmpty()) {
      delta.addToolCalls(fragment(message.path("function_call"), "arguments"));
    }
  }

  private static ToolCall.Builder fragment(JsonNode function, String argumentsKey) {
    JsonNode arguments = function.path(argumentsKey);
    return ToolCall.newBuilder()
        .setName(text(function, "name"))
        .setArguments(arguments.isObject() ? arguments.toString() : text(function, argumentsKey));
  }

  /**
   * Gemini sends each call whole, in an event of its own, with no index. Such a call gets one made
   * from its content, so that grouping by index keeps it apart from the others.
   */
  private static int index(JsonNode call, ToolCall.Builder fragment, int position) {
    if (call.path("index").isNumber()) {
      return call.path("index").asInt();
    }
    if (fragment.getName().isEmpty() || ReplyJson.object(fragment.getArguments()).isMissingNode()) {
      return position;
    }
    Digest content = Digest.of(fragment.getId(), fragment.getName(), fragment.getArguments());
    return MADE_UP | (((int) content.a() + position) & (MADE_UP - 1));
  }
}
