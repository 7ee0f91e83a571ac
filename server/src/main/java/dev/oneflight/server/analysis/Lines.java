package dev.oneflight.server.analysis;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Splits a stream at LF, CRLF or CR, and holds no more than a limit of any one line. */
final class Lines {
  private final InputStream in;
  private final int maxBytes;
  private final byte[] buffer = new byte[1 << 18];
  private final ByteArrayOutputStream line = new ByteArrayOutputStream();
  private int at;
  private int end;
  private boolean afterCr;

  Lines(InputStream in, int maxBytes) {
    this.in = in;
    this.maxBytes = maxBytes;
  }

  /** The next line, or null after the last. One over the limit is cut to a byte more than it. */
  byte @Nullable [] next() throws IOException {
    line.reset();
    while (at < end || fill()) {
      if (afterCr && buffer[at] == '\n') {
        at++;
      }
      int stop = at;
      while (stop < end && buffer[stop] != '\n' && buffer[stop] != '\r') {
        stop++;
      }
      line.write(buffer, at, Math.min(stop - at, maxBytes + 1 - line.size()));
      afterCr = stop < end && buffer[stop] == '\r';
      at = stop + 1;
      if (stop < end) {
        return line.toByteArray();
      }
    }
    return line.size() == 0 ? null : line.toByteArray();
  }

  private boolean fill() throws IOException {
    at = 0;
    end = in.read(buffer);
    return end > 0;
  }
}
