package dev.oneflight.server.grpc;

/**
 * A caller's offset is a log offset with one more bit, which says that the stream was raw. So a
 * resume goes on in the same form without being told.
 */
final class Offsets {
  private Offsets() {}

  static long of(long logOffset, boolean raw) {
    return logOffset << 1 | (raw ? 1 : 0);
  }

  static long inLog(long offset) {
    return offset >>> 1;
  }

  static boolean isRaw(long offset) {
    return (offset & 1) == 1;
  }
}
