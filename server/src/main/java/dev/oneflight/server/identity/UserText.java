package dev.oneflight.server.identity;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Finds the user messages that are prose. It is a pass of its own because a message's role can come
 * after its content, and because one part that is not prose protects the whole message.
 */
final class UserText {
  private static final JsonFactory JSON =
      Canonical.JSON
          .rebuild()
          .streamReadConstraints(StreamReadConstraints.builder().maxStringLength(1 << 20).build())
          .build();

  private final JsonParser parser;
  private final BitSet found = new BitSet();
  private final List<Integer> texts = new ArrayList<>();
  private boolean allProse;

  private UserText(JsonParser parser) {
    this.parser = parser;
  }

  /** The byte offsets of the strings to fold, in the top-level field {@code turns}. */
  static BitSet prose(byte[] body, String turns) {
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
      return new BitSet();
    }
  }

  static int offset(JsonParser parser) {
    return (int) parser.currentTokenLocation().getByteOffset();
  }

  private void turns() throws IOException {
    if (parser.hasToken(JsonToken.VALUE_STRING)) {
      found.set(offset(parser), Prose.isProse(parser.getText()));
    } else if (parser.hasToken(JsonToken.START_ARRAY)) {
      while (parser.nextToken() == JsonToken.START_OBJECT) {
        message();
      }
    }
  }

  private void message() throws IOException {
    texts.clear();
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
      texts.forEach(found::set);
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
      texts.add(offset(parser));
      allProse = Prose.isProse(parser.getText());
    }
  }
}
