package dev.oneflight.server.api;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a provider's JSON into a tree, where a bulky member is only true, or false if empty. */
public final class ReplyJson {
  private static final Set<String> BULK =
      Set.of("logprobs", "prompt_logprobs", "embedding", "token_ids", "prompt_token_ids");
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          // Servers written in Python send -Infinity as a log probability.
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          // The table of keys would keep one reply's keys long after it.
          .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
          .streamReadConstraints(
              StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
          .build();

  private ReplyJson() {}

  /** The object that is the whole of {@code json}, or a missing node. */
  public static JsonNode object(String json) {
    try (JsonParser parser = FACTORY.createParser(json)) {
      if (parser.nextToken() != JsonToken.START_OBJECT) {
        return NODES.missingNode();
      }
      JsonNode object = value(parser, true);
      return parser.nextToken() == null ? object : NODES.missingNode();
    } catch (IOException | NumberFormatException notJson) {
      return NODES.missingNode();
    }
  }

  /** A member's text; empty if it is absent or no string. */
  public static String text(JsonNode object, String key) {
    JsonNode value = object.path(key);
    return value.isTextual() ? value.textValue() : "";
  }

  /** Whether a member is a string, array or object with something in it. */
  static boolean filled(JsonNode object, String key) {
    return !object.path(key).isEmpty() || !text(object, key).isEmpty();
  }

  /** The counts in a "usage" object, or null if it lacks the first. */
  static @Nullable Usage usage(JsonNode usage, String input, String output) {
    return usage.path(input).isNumber()
        ? new Usage(count(usage, input), count(usage, output))
        : null;
  }

  static long count(JsonNode usage, String key) {
    return Math.max(0, usage.path(key).asInt());
  }

  private static JsonNode value(JsonParser parser, boolean prune) throws IOException {
    return switch (parser.currentToken()) {
      case START_OBJECT -> members(parser, prune);
      case START_ARRAY -> {
        ArrayNode array = NODES.arrayNode();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          array.add(value(parser, prune));
        }
        yield array;
      }
      case VALUE_STRING -> NODES.textNode(parser.getText());
      case VALUE_NUMBER_INT -> NODES.numberNode(parser.getBigIntegerValue());
      case VALUE_NUMBER_FLOAT -> NODES.numberNode(parser.getDoubleValue());
      case VALUE_TRUE, VALUE_FALSE -> NODES.booleanNode(parser.getBooleanValue());
      default -> NODES.nullNode();
    };
  }

  private static JsonNode members(JsonParser parser, boolean prune) throws IOException {
    ObjectNode object = NODES.objectNode();
    for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
      parser.nextToken();
      if (prune && BULK.contains(key)) {
        object.put(key, skip(parser));
      } else {
        // A tool's arguments are the caller's own data, whatever their keys are called.
        object.set(key, value(parser, prune && !key.equals("arguments")));
      }
    }
    return object;
  }

  /** Skips a value, and says whether it is anything but null or an empty array. */
  private static boolean skip(JsonParser parser) throws IOException {
    if (!parser.hasToken(JsonToken.START_ARRAY)) {
      return !parser.skipChildren().hasToken(JsonToken.VALUE_NULL);
    }
    boolean any = false;
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      parser.skipChildren();
      any = true;
    }
    return any;
  }
}
