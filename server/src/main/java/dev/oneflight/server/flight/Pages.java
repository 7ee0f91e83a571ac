package dev.oneflight.server.flight;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A run of bytes outside the heap, which grows at its end and is dropped from its start, a page at
 * a time. Addresses only grow, and 0 is never one. Not thread-safe.
 */
final class Pages {
  /** A new page is zeroed on an event loop, so it is small. */
  static final int PAGE_BYTES = 32 * 1024;

  private final Deque<ByteBuffer> spare;

  /** Circular, by page number. A map would cost every lookup two more trips to memory. */
  private @Nullable Page[] pages = new Page[16];

  private long start = PAGE_BYTES;
  private long end = start;

  private static final class Page {
    final ByteBuffer bytes;
    long expires;

    Page(ByteBuffer bytes, long expires) {
      this.bytes = bytes;
      this.expires = expires;
    }
  }

  /** It takes pages from {@code spare}, which must have enough, and puts them back there. */
  Pages(Deque<ByteBuffer> spare) {
    this.spare = spare;
  }

  /** The room that bytes take: rounded up, so that no long lies across two pages. */
  static long sizeOf(int length) {
    return ((long) length + Long.BYTES - 1) & -Long.BYTES;
  }

  long start() {
    return start;
  }

  long size() {
    return end - start;
  }

  /** Adds bytes that are needed until {@code expires}, and returns their address. */
  long append(ByteBuffer bytes, long expires) {
    long address = end;
    for (int done = 0; done < bytes.remaining(); ) {
      int at = within(address + done);
      if (at == 0) {
        addPage(address + done, expires);
      }
      Page page = page(address + done);
      int count = Math.min(bytes.remaining() - done, PAGE_BYTES - at);
      page.bytes.put(at, bytes, bytes.position() + done, count);
      page.expires += Math.max(0, expires - page.expires);
      done += count;
    }
    end += sizeOf(bytes.remaining());
    return address;
  }

  byte[] read(long address, int length) {
    byte[] bytes = new byte[length];
    for (int done = 0; done < length; ) {
      int at = within(address + done);
      int count = Math.min(length - done, PAGE_BYTES - at);
      page(address + done).bytes.get(at, bytes, done, count);
      done += count;
    }
    return bytes;
  }

  /** The address must be a multiple of 8, as for {@link #putLong}. */
  long getLong(long address) {
    return page(address).bytes.getLong(within(address));
  }

  void putLong(long address, long value) {
    page(address).bytes.putLong(within(address), value);
  }

  /** When all of the first page has expired. There must be one. */
  long firstExpires() {
    return page(start).expires;
  }

  void dropFirst() {
    spare.push(page(start).bytes);
    pages[slot(start)] = null;
    start += PAGE_BYTES;
    end = Math.max(start, end);
  }

  private void addPage(long address, long expires) {
    if (pages[slot(address)] != null) {
      @Nullable Page[] before = pages;
      pages = new Page[before.length * 2];
      for (long at = start; at < address; at += PAGE_BYTES) {
        pages[slot(at)] = before[slot(at) % before.length];
      }
    }
    pages[slot(address)] = new Page(spare.pop(), expires);
  }

  private Page page(long address) {
    return requireNonNull(pages[slot(address)]);
  }

  private int slot(long address) {
    return (int) (address / PAGE_BYTES) & (pages.length - 1);
  }

  private static int within(long address) {
    return (int) (address % PAGE_BYTES);
  }
}
