package dev.oneflight.server.flight;

import java.nio.ByteBuffer;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Packed flights in the order that they came, with no object for any of them. Not thread-safe.
 *
 * <p>Each record links to the one before it in its hash bucket. Addresses only grow, so dropping
 * the oldest record is moving {@code start}: a link that points below it leads nowhere.
 */
final class Ring {
  // The fields of a record's header, by offset.
  private static final int LINK = 0;
  private static final int KEY_HIGH = 8;
  private static final int KEY_LOW = 16;
  private static final int EXPIRES = 24;
  private static final int ENDED = 32;
  private static final int ERA = 40;
  private static final int LENGTH = 48;
  private static final int HEADER = 56;

  private final Pages pages;
  private final long[] buckets;
  private final long salt;
  private final ByteBuffer header = ByteBuffer.allocate(HEADER);

  // Above 0, which is what an unused bucket holds.
  private long start = Long.BYTES;
  private long end = start;

  /** A flight's bytes, and what the cache knows beside them. Times are {@code Clock.nanos}. */
  record Packed(ByteBuffer bytes, long ended, long expires, long era) {
    /** The room that it takes in a ring. */
    long size() {
      return sizeOf(bytes.remaining());
    }
  }

  /**
   * Makes an empty ring.
   *
   * @param salt secret, so that a caller cannot choose requests that fall in one bucket
   */
  Ring(int buckets, long salt, Deque<ByteBuffer> sparePages) {
    this.buckets = new long[buckets];
    this.salt = salt | 1;
    this.pages = new Pages(sparePages);
  }

  /** Adds a record under a key that the ring does not have. */
  void add(Lane key, Packed packed) {
    int bucket = bucketOf(key);
    header
        .putLong(LINK, buckets[bucket])
        .putLong(KEY_HIGH, key.high())
        .putLong(KEY_LOW, key.low())
        .putLong(EXPIRES, packed.expires)
        .putLong(ENDED, packed.ended)
        .putLong(ERA, packed.era)
        .putLong(LENGTH, packed.bytes.remaining());
    pages.write(end, header);
    pages.write(end + HEADER, packed.bytes);
    buckets[bucket] = end;
    end += packed.size();
  }

  /** Removes a key's record. Its room stays in use until the records before it have gone. */
  @Nullable Packed take(Lane key) {
    int bucket = bucketOf(key);
    long newer = 0;
    for (long at = buckets[bucket]; at >= start; newer = at, at = pages.getLong(at + LINK)) {
      if (pages.getLong(at + KEY_HIGH) == key.high() && pages.getLong(at + KEY_LOW) == key.low()) {
        long older = pages.getLong(at + LINK);
        if (newer == 0) {
          buckets[bucket] = older;
        } else {
          pages.putLong(newer + LINK, older);
        }
        return new Packed(
            ByteBuffer.wrap(pages.read(at + HEADER, (int) pages.getLong(at + LENGTH))),
            pages.getLong(at + ENDED),
            pages.getLong(at + EXPIRES),
            pages.getLong(at + ERA));
      }
    }
    return null;
  }

  long bytes() {
    return end - start;
  }

  /** When the oldest record expires. There must be one. */
  long oldestExpires() {
    return pages.getLong(start + EXPIRES);
  }

  void dropOldest() {
    start += sizeOf(pages.getLong(start + LENGTH));
    pages.releaseBelow(start);
  }

  /** Gives its pages back. It cannot be used after this. */
  void close() {
    pages.releaseAll();
  }

  private int bucketOf(Lane key) {
    long mixed = ((key.high() ^ key.low()) * salt) >>> Integer.SIZE;
    return (int) ((mixed * buckets.length) >>> Integer.SIZE);
  }

  /** Rounded up, so that no field of the next header lies across two pages. */
  private static long sizeOf(long length) {
    return (HEADER + length + Long.BYTES - 1) & -Long.BYTES;
  }
}
