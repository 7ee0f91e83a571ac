package dev.oneflight.server.gateway;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.oneflight.server.common.Header;
import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.Upstream;
import dev.oneflight.server.identity.BodyJson;
import dev.oneflight.server.identity.Routes;
import java.io.IOException;
import java.util.List;

/** Chooses the upstream for a request that is passed through. */
final class Models {
  private static final JsonFactory JSON = new BodyJson(Integer.MAX_VALUE);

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
   * By model if there is one. Else by the caller's SDK: Anthropic's goes to the upstream of Claude
   * models, and any other to the rest. If that leaves several, a key of the caller's is never sent
   * on a guess.
   */
  static Upstream upstreamFor(Caller caller, String model, boolean anthropic) {
    Config config = caller.config();
    if (!model.isEmpty()) {
      return Routes.upstreamFor(config, model);
    }
    List<Upstream> family =
        config.upstreams().stream()
            .filter(upstream -> servesClaude(upstream) == anthropic)
            .toList();
    List<Upstream> candidates = family.isEmpty() ? config.upstreams() : family;
    if (candidates.size() > 1 && !caller.credentials().isEmpty()) {
      throw new Refusal(
          Reason.NO_UPSTREAM,
          "the request names no model, and could be meant for any of several upstreams: call the provider directly");
    }
    return candidates.get(candidates.size() - 1);
  }

  private static boolean servesClaude(Upstream upstream) {
    return upstream.models().stream().anyMatch(pattern -> pattern.startsWith("claude"));
  }
}
