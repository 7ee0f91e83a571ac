package dev.oneflight.server.common;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** An HTTP header. One that was received has its name in lower case. */
public record Header(String name, String value) {
  /** The value of the first header with this name. */
  public static @Nullable String valueOf(List<Header> headers, String name) {
    for (Header header : headers) {
      if (header.name.equals(name)) {
        return header.value;
      }
    }
    return null;
  }
}
