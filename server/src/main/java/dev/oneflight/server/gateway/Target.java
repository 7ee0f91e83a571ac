package dev.oneflight.server.gateway;

import com.google.common.base.CharMatcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A request's path below the base URL, and its query without the "?".
 *
 * <p>A caller's base URL ends in "/v1" and so does the upstream's, so that part is left out.
 */
public record Target(String path, String query) {
  public static final String RULES =
      "the path must start with '/', be printable ASCII, and have no '.' or '..' segment";

  private static final CharMatcher ALLOWED =
      CharMatcher.inRange('!', '~').and(CharMatcher.noneOf("#\\")).precomputed();

  /** However it is spelt: it could lead out of the upstream's base URL. */
  private static final Pattern DOT_SEGMENT =
      Pattern.compile("(?i)(/|%2f|%5c)(\\.|%2e){1,2}($|/|;|%2f|%5c)");

  /** Null if the text breaks the {@link #RULES}. */
  public static @Nullable Target parse(String text) {
    int mark = text.indexOf('?');
    String path = mark < 0 ? text : text.substring(0, mark);
    boolean dots = path.indexOf('.') >= 0 || path.indexOf('%') >= 0;
    if (!path.startsWith("/")
        || !ALLOWED.matchesAllOf(text)
        || (dots && DOT_SEGMENT.matcher(path).find())) {
      return null;
    }
    return new Target(
        path.startsWith("/v1/") ? path.substring(3) : path,
        mark < 0 ? "" : text.substring(mark + 1));
  }
}
