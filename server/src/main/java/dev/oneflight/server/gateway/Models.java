package dev.oneflight.server.gateway;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.oneflight.server.common.Header;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.Upstream;
import dev.oneflight.server.identity.Routes;
import java.io.IOException;
import java.util.List;

/** Chooses the upstream for a request that is passed through. */
final class Models {
  private static final JsonFactory JSON = new JsonFactory();

  private Models() {}

  /** The top-level "model" of a JSON body; empty if there is none. */
  static String of(List<Header> headers, byte[] body) {
    String type = Header.valueOf(headers, "content-type");
    if (type == null || !type.contains("json")) {
      return "";
    }
    try (JsonParser parser = JSON.createParser(body)) {
      parser.nextToken();
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        if (parser.nextToken() == JsonToken.VALUE_STRING && name.equals("model")) {
          return parser.getText();
        }
        parser.skipChildren();
      }
      return "";
    } catch (IOException e) {
      // The body is the provider's to judge.
      return "";
    }
  }

  /**
   * By model if there is one. Else a request from an Anthropic SDK goes where Claude models do, so
   * that its key reaches no other provider, and any other to the upstream that takes all models.
   */
  static Upstream upstreamFor(Config config, String model, boolean anthropic) {
    if (config.upstreams().size() == 1 && model.isEmpty()) {
      return config.upstreams().get(0);
    }
    return Routes.upstreamFor(config, model.isEmpty() && anthropic ? "claude-" : model);
  }
}
