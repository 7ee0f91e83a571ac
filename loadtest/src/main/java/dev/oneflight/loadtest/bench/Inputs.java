package dev.oneflight.loadtest.bench;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Splitter;
import com.google.common.base.Utf8;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Request bodies made from a seed, with the escapes, scripts, turns and tools of real ones. */
final class Inputs {
  static final String ANSWER_TEXT =
      "Open the billing page and choose the invoice that you want to change. ".repeat(11);

  static final String END_OF_STREAM =
      """
      data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1700000000,\
      "model":"bench","choices":[{"index":0,"delta":{},"finish_reason":"stop"}],\
      "usage":{"prompt_tokens":250,"completion_tokens":200,"total_tokens":450}}

      data: [DONE]

      """;

  private static final List<String> WORDS =
      words(
          "the a of to and my your our why how when can does should account invoice order refund"
              + " delivery password customer payment contract summary policy report week charged"
              + " twice changed missing explain compare before after because between please");
  private static final List<String> FOREIGN =
      words("café größer Überweisung niño заказ оплата 請求書 配送 주문 طلب 🙂 naïve");
  private static final List<String> ESCAPED =
      List.of("\"urgent\"", "end.\n\n", "\n\t-", "C:\\reports\\q3", "{\"id\": 42}", "a/b");

  private final Random random;

  Inputs(long seed) {
    random = new Random(seed);
  }

  /** Sixty-four bodies of one kind. */
  static List<String> many(Supplier<String> body) {
    return Stream.generate(body).limit(64).toList();
  }

  /** A system and a user message, {@code size} bytes in all, with a mark in the latter. */
  String chat(int size, String mark) {
    ObjectNode body = request().put("temperature", 0);
    ArrayNode messages = body.putArray("messages");
    message(messages, "system", text(100));
    String question = text((size - 300) * 15 / 16) + mark;
    ObjectNode user = message(messages, "user", question);
    int missing = Math.max(0, size - Utf8.encodedLength(body.toString()));
    user.put("content", question + " please".repeat(missing).substring(0, missing));
    return body.toString();
  }

  /** An agent's conversation with tools. Half escape all but ASCII, as Python's JSON does. */
  String conversation(String mark) {
    ObjectNode body = request().put("temperature", 0).put("top_p", 0.95).put("max_tokens", 1024);
    ArrayNode messages = body.putArray("messages");
    message(messages, "system", text(600));
    for (int turn = random.nextInt(10); turn >= 0; turn--) {
      message(messages, "user", text(20 + random.nextInt(300)));
      ObjectNode call =
          messages.addObject().put("role", "assistant").putArray("tool_calls").addObject();
      call.put("id", "call_" + turn).put("type", "function");
      call.putObject("function").put("name", "tool_0").put("arguments", arguments().toString());
      message(messages, "tool", arguments().toString()).put("tool_call_id", "call_" + turn);
      message(messages, "assistant", text(20 + random.nextInt(500)));
    }
    message(messages, "user", text(80) + mark);
    ArrayNode tools = body.putArray("tools");
    for (int i = random.nextInt(5); i >= 0; i--) {
      tool(tools.addObject().put("type", "function").putObject("function"), i, "parameters");
    }
    return spell(body);
  }

  String messages(String mark) {
    ObjectNode body = request().put("max_tokens", 1024).put("system", text(600));
    ArrayNode messages = turns(body.putArray("messages"), "text", "text");
    message(messages, "user", text(80) + mark);
    ArrayNode tools = body.putArray("tools");
    for (int i = random.nextInt(5); i >= 0; i--) {
      tool(tools.addObject(), i, "input_schema");
    }
    return spell(body);
  }

  String responses(String mark) {
    ObjectNode body = request().put("store", false).put("instructions", text(600));
    message(turns(body.putArray("input"), "input_text", "output_text"), "user", text(80) + mark);
    ArrayNode tools = body.putArray("tools");
    for (int i = random.nextInt(5); i >= 0; i--) {
      tool(tools.addObject().put("type", "function"), i, "parameters");
    }
    return spell(body);
  }

  String embeddings(String mark) {
    ObjectNode body = request();
    ArrayNode input = body.putArray("input").add(text(200) + mark);
    for (int i = random.nextInt(16); i > 0; i--) {
      input.add(text(100 + random.nextInt(800)));
    }
    return spell(body);
  }

  /** A question with an inline image, {@code size} bytes in all. */
  String image(int size, String mark) {
    byte[] image = new byte[size / 4 * 3];
    random.nextBytes(image);
    ObjectNode body = request();
    ArrayNode parts = body.putArray("messages").addObject().put("role", "user").putArray("content");
    parts.addObject().put("type", "text").put("text", text(80) + mark);
    String url = "data:image/png;base64," + Base64.getEncoder().encodeToString(image);
    parts.addObject().put("type", "image_url").putObject("image_url").put("url", url);
    return body.toString();
  }

  /** One question as different people type it. Each body has {@code noise} as its request id. */
  List<String> spellings(String mark, String noise) {
    String system = text(500);
    List<String> question = Stream.generate(() -> pick(WORDS)).limit(60).toList();
    return many(
        () -> {
          StringBuilder typed = new StringBuilder("Café ");
          for (String word : question) {
            typed.append(random.nextInt(8) == 0 ? word.toUpperCase(Locale.ROOT) : word);
            typed.append(random.nextInt(8) == 0 ? "  " : " ");
          }
          ObjectNode body = request().put("request_id", noise).put("user", pick(WORDS));
          ArrayNode messages = body.putArray("messages");
          message(messages, "system", system);
          message(messages, "user", typed + mark + "?");
          return spell(body);
        });
  }

  /** Prose of about this many characters: one word in 20 is not ASCII, and one needs escapes. */
  String text(int length) {
    StringBuilder text = new StringBuilder();
    while (text.length() < length) {
      int kind = random.nextInt(20);
      text.append(pick(kind == 0 ? FOREIGN : kind == 1 ? ESCAPED : WORDS)).append(' ');
    }
    return text.toString();
  }

  private ArrayNode turns(ArrayNode messages, String userPart, String assistantPart) {
    for (int turn = 2 * random.nextInt(10); turn > 0; turn--) {
      boolean user = turn % 2 == 0;
      ObjectNode message = messages.addObject().put("role", user ? "user" : "assistant");
      ObjectNode part = message.putArray("content").addObject();
      part.put("type", user ? userPart : assistantPart).put("text", text(20 + random.nextInt(600)));
    }
    return messages;
  }

  private void tool(ObjectNode tool, int number, String schemaField) {
    tool.put("name", "tool_" + number).put("description", text(120));
    ObjectNode fields = tool.putObject(schemaField).put("type", "object").putObject("properties");
    fields.putObject("query").put("type", "string").put("description", text(50));
    fields.putObject("amount").put("type", "number").put("minimum", 0.01).put("maximum", 1e6);
  }

  private ObjectNode arguments() {
    ObjectNode arguments = JsonNodeFactory.instance.objectNode();
    return arguments.put("query", text(60)).put("amount", random.nextInt(100_000) / 100.0);
  }

  private String spell(ObjectNode body) {
    if (random.nextBoolean()) {
      return body.toString();
    }
    try {
      return new ObjectMapper()
          .writer()
          .with(JsonWriteFeature.ESCAPE_NON_ASCII)
          .writeValueAsString(body);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  private String pick(List<String> words) {
    return words.get(random.nextInt(words.size()));
  }

  private static ObjectNode request() {
    return JsonNodeFactory.instance.objectNode().put("model", "bench");
  }

  private static ObjectNode message(ArrayNode messages, String role, String content) {
    return messages.addObject().put("role", role).put("content", content);
  }

  private static List<String> words(String text) {
    return Splitter.on(' ').splitToList(text);
  }
}
