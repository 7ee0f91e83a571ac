package dev.oneflight.server.config;

import dev.oneflight.server.common.Header;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One provider endpoint.
 *
 * @param url the base URL, with a path that has no final slash; its query goes on every request,
 *     and "{model}" in its path (held as "%7Bmodel%7D") stands for the request's model
 * @param models patterns in which "*" matches any text; none matches every model
 * @param apiKey the server's own key; null to forward the caller's credential
 * @param keyHeader the header that carries the key, such as "api-key"; empty for the API's usual
 *     one
 * @param headers added to every request
 * @param forwardHeaders more of the caller's headers to forward and fingerprint, in lower case
 * @param streamTyped false if typed calls must be sent without "stream"
 */
public record Upstream(
    String name,
    URI url,
    List<String> models,
    @Nullable String apiKey,
    String keyHeader,
    List<Header> headers,
    Set<String> forwardHeaders,
    @Nullable Path caFile,
    boolean streamTyped) {

  /** Keeps keys out of logs. */
  @Override
  public String toString() {
    return name;
  }
}
