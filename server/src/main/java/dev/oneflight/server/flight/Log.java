package dev.oneflight.server.flight;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A flight's bytes, append-only. An offset counts bytes. One thread appends at a time, and any
 * number read without a lock: {@code count} is published last.
 */
public final class Log {
  private volatile Chunk[] chunks = new Chunk[1];
  private volatile int count;

  void append(byte[] bytes) {
    Chunk[] room = count < chunks.length ? chunks : Arrays.copyOf(chunks, count * 2);
    int next = count;
    room[next] = new Chunk(size(), bytes);
    chunks = room;
    count = next + 1;
  }

  /** The number of chunks. */
  public int count() {
    return count;
  }

  public Chunk chunk(int index) {
    return chunks[index];
  }

  /** The number of bytes. */
  public int size() {
    int known = count;
    return known == 0 ? 0 : chunks[known - 1].end();
  }

  /** The index of the chunk that holds {@code offset}, or {@link #count} at the end. */
  public int indexOf(int offset) {
    int high = count;
    // Most readers are at the tail.
    int low = high > 0 && chunks[high - 1].start() <= offset ? high - 1 : 0;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (chunks[middle].end() <= offset) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** The bytes of chunks {@code from} up to {@code to}. One chunk's own array is not copied. */
  public byte[] bytes(int from, int to) {
    if (to - from <= 1) {
      return to == from ? new byte[0] : chunk(from).bytes();
    }
    int start = chunk(from).start();
    byte[] all = new byte[chunk(to - 1).end() - start];
    for (int i = from; i < to; i++) {
      Chunk chunk = chunk(i);
      System.arraycopy(chunk.bytes(), 0, all, chunk.start() - start, chunk.bytes().length);
    }
    return all;
  }

  /** Fills {@code out} with the bytes from {@code offset} on, of which there must be enough. */
  public void copyTo(ByteBuffer out, int offset) {
    int at = offset;
    for (int index = indexOf(at); out.hasRemaining(); index++) {
      Chunk chunk = chunk(index);
      int length = Math.min(out.remaining(), chunk.end() - at);
      out.put(chunk.bytes(), at - chunk.start(), length);
      at += length;
    }
  }
}
