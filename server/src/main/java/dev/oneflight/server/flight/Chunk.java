package dev.oneflight.server.flight;

import org.jspecify.annotations.Nullable;

/** A run of a log's bytes: whole events, or one whole body. Nobody changes the bytes. */
public final class Chunk {
  private final int start;
  private final int end;
  private final byte[] bytes;
  private volatile @Nullable Object encoded;

  Chunk(int start, byte[] bytes) {
    this.start = start;
    this.end = start + bytes.length;
    this.bytes = bytes;
  }

  /** The log offset of its first byte. */
  public int start() {
    return start;
  }

  public int end() {
    return end;
  }

  public byte[] bytes() {
    return bytes;
  }

  /** What a door made of this chunk, kept so that it is made once and not once per reader. */
  public @Nullable Object encoded() {
    return encoded;
  }

  public void encoded(Object value) {
    encoded = value;
  }
}
