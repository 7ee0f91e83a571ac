package dev.oneflight.server.identity;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * Finds the user messages that are prose. It is a pass of its own because a message's role can come
 * after its content, and because one part that is not prose protects the whole message.
 */
final class UserText {
  private static final JsonFactory JSON = new BodyJson(1 << 20);

  /** Later texts stay exact, so that a body of tiny messages cannot fill the heap. */
  private static final int MAX_TEXTS = 4096;

  private final JsonParser parser;
  private final Map<Integer, String> found = new HashMap<>();
  private Map<Integer, String> texts = new HashMap<>();
  private boolean allProse = true;

  private UserText(JsonParser parser) {
    this.parser = parser;
  }

  /** The folded texts of the top-level field {@code turns}, by their byte offset in the body. */
  static Map<Integer, String> prose(byte[] body, String turns) {
    try (JsonParser parser = JSON.createParser(body)) {
      UserText search = new UserText(parser);
      parser.nextToken();
      while (parser.nextToken() == JsonToken.FIELD_NAME) {
        boolean wanted = parser.currentName().equals(turns);
        parser.nextToken();
        if (wanted) {
          search.turns();
          break;
        }
        parser.skipChildren();
      }
      return search.found;
    } catch (IOException e) {
      // A huge text leaves the whole request exact. Bad JSON is refused by the pass that follows.
      return Map.of();
    }
  }

  static int offset(JsonParser parser) {
    return (int) parser.currentTokenLocation().getByteOffset();
  }

  private void turns() throws IOException {
    if (parser.hasToken(JsonToken.VALUE_STRING)) {
      text();
      found.putAll(texts);
    } else if (parser.hasToken(JsonToken.START_ARRAY)) {
      while (parser.nextToken() == JsonToken.START_OBJECT) {
        message();
      }
    }
  }

  private void message() throws IOException {
    texts = new HashMap<>();
    allProse = true;
    boolean user = true;
    boolean hasRole = false;
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String key = parser.currentName();
      JsonToken value = parser.nextToken();
      if (key.equals("role")) {
        hasRole = true;
        user = parser.getText().equals("user");
      } else if (user && key.equals("content")) {
        if (value == JsonToken.START_ARRAY) {
          parts();
        } else {
          text();
        }
      }
      parser.skipChildren();
    }
    if (hasRole && user && allProse) {
      found.putAll(texts);
    }
  }

  private void parts() throws IOException {
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      if (parser.hasToken(JsonToken.START_OBJECT)) {
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
          boolean isText = parser.currentName().equals("text");
          parser.nextToken();
          if (isText) {
            text();
          }
          parser.skipChildren();
        }
      }
      parser.skipChildren();
    }
  }

  private void text() throws IOException {
    if (allProse && parser.hasToken(JsonToken.VALUE_STRING)) {
      int offset = offset(parser);
      String folded = found.size() + texts.size() < MAX_TEXTS ? Prose.fold(parser.getText()) : null;
      if (folded == null) {
        allProse = false;
      } else {
        texts.put(offset, folded);
      }
    }
  }
}
