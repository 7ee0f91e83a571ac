package dev.oneflight.server.flight;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;

/**
 * An endless run of bytes outside the heap, written at one end and given up at the other. Not
 * thread-safe.
 */
final class Pages {
  /** A new page is zeroed on an event loop, so it is small. */
  private static final int PAGE_BYTES = 32 * 1024;

  private final Map<Long, ByteBuffer> byNumber = new HashMap<>();
  private final Deque<ByteBuffer> spare;
  private long first;

  /** Pages are reused through {@code spare}, because only a collection would free one. */
  Pages(Deque<ByteBuffer> spare) {
    this.spare = spare;
  }

  /** The address must be a multiple of 8, as for {@link #putLong}. */
  long getLong(long address) {
    return page(address).getLong(within(address));
  }

  /** Changes a value that has been written. */
  void putLong(long address, long value) {
    page(address).putLong(within(address), value);
  }

  void write(long address, ByteBuffer bytes) {
    for (int done = 0; done < bytes.remaining(); ) {
      int at = within(address + done);
      int count = Math.min(bytes.remaining() - done, PAGE_BYTES - at);
      byNumber
          .computeIfAbsent((address + done) / PAGE_BYTES, unused -> blank())
          .put(at, bytes, bytes.position() + done, count);
      done += count;
    }
  }

  byte[] read(long address, int length) {
    byte[] bytes = new byte[length];
    for (int done = 0; done < length; ) {
      int at = within(address + done);
      int count = Math.min(length - done, PAGE_BYTES - at);
      page(address + done).get(at, bytes, done, count);
      done += count;
    }
    return bytes;
  }

  void releaseBelow(long address) {
    for (; first < address / PAGE_BYTES; first++) {
      spare.push(requireNonNull(byNumber.remove(first)));
    }
  }

  void releaseAll() {
    byNumber.values().forEach(spare::push);
    byNumber.clear();
  }

  private ByteBuffer blank() {
    return spare.isEmpty() ? ByteBuffer.allocateDirect(PAGE_BYTES) : spare.pop();
  }

  private ByteBuffer page(long address) {
    return requireNonNull(byNumber.get(address / PAGE_BYTES));
  }

  private static int within(long address) {
    return (int) (address % PAGE_BYTES);
  }
}
