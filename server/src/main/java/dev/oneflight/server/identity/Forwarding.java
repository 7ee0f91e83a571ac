package dev.oneflight.server.identity;

import dev.oneflight.server.common.Header;
import dev.oneflight.server.config.Upstream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** Sorts a caller's headers into three classes: fingerprinted, noise, and not forwarded. */
public final class Forwarding {
  private static final Set<String> FINGERPRINTED =
      Set.of(
          "anthropic-version",
          "anthropic-beta",
          "anthropic-workspace-id",
          "anthropic-user-profile-id",
          "openai-organization",
          "openai-project",
          "openai-beta");

  private static final Set<String> NOISE =
      Set.of(
          "user-agent",
          "traceparent",
          "tracestate",
          "b3",
          "x-request-id",
          "x-client-request-id",
          "x-ms-client-request-id",
          "x-correlation-id",
          "http-referer",
          "x-title");

  /** Credentials and framing, which no upstream can list. */
  private static final Set<String> WITHHELD =
      Set.of(
          "authorization",
          "proxy-authorization",
          "x-api-key",
          "api-key",
          "idempotency-key",
          "anthropic-idempotency-key",
          "host",
          "connection",
          "keep-alive",
          "upgrade",
          "expect",
          "te",
          "trailer",
          "transfer-encoding",
          "accept-encoding",
          "content-encoding",
          "content-length",
          "content-type");

  private Forwarding() {}

  /** The caller's headers that go to the provider, in the caller's order. */
  public static List<Header> headers(List<Header> headers, Upstream upstream) {
    List<Header> forwarded = new ArrayList<>(headers.size());
    for (Header header : headers) {
      String name = header.name();
      if ((isNoise(name) || canMatter(name, upstream)) && !isSetBy(upstream, name)) {
        forwarded.add(header);
      }
    }
    return forwarded;
  }

  /** The forwarded headers that count, by name. Values of one name keep their order. */
  static List<Header> fingerprinted(List<Header> headers, Upstream upstream) {
    List<Header> counted = new ArrayList<>();
    for (Header header : headers) {
      if (canMatter(header.name(), upstream) && !isSetBy(upstream, header.name())) {
        counted.add(header);
      }
    }
    counted.sort(Comparator.comparing(Header::name));
    return counted;
  }

  private static boolean canMatter(String name, Upstream upstream) {
    return FINGERPRINTED.contains(name)
        || (upstream.forwardHeaders().contains(name)
            && !WITHHELD.contains(name)
            && !name.startsWith("oneflight-"));
  }

  private static boolean isNoise(String name) {
    return NOISE.contains(name) || name.startsWith("x-stainless-") || name.startsWith("x-b3-");
  }

  private static boolean isSetBy(Upstream upstream, String name) {
    for (Header own : upstream.headers()) {
      if (own.name().equals(name)) {
        return true;
      }
    }
    return name.equalsIgnoreCase(upstream.keyHeader());
  }
}
