package dev.oneflight.server.flight;

import com.google.common.primitives.Ints;
import dev.oneflight.server.flight.Ring.Packed;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Packed flights, in one ring for each doubling of lifetime. So a ring's first page is about its
 * first to expire, and brief flights never push out lasting ones. Not thread-safe.
 */
final class Rings {
  /** Less than a small answer, so that most walks are of one record or none. */
  private static final int BYTES_PER_BUCKET = 1024;

  private static final int FEWEST_BUCKETS = 1 << 10;
  private static final int MOST_BUCKETS = 1 << 22;

  private final Map<Integer, Ring> byLifetime = new TreeMap<>();
  private final Deque<ByteBuffer> sparePages = new ArrayDeque<>();
  private final RandomGenerator random;
  private long bytes;

  Rings(RandomGenerator random) {
    this.random = random;
  }

  /** Adds a record under a key that no ring has. A new ring is sized for {@code budget}. */
  void add(Lane key, Packed packed, long now, long budget) {
    long lifetimes = (packed.expires() - now - 1) / Ending.RESUMABLE.toNanos();
    byLifetime
        .computeIfAbsent(Long.numberOfLeadingZeros(lifetimes), unused -> ringFor(budget))
        .add(key, packed);
    bytes += packed.size();
  }

  @Nullable Packed take(Lane key) {
    for (Ring ring : byLifetime.values()) {
      Packed packed = ring.take(key);
      if (packed != null) {
        return packed;
      }
    }
    return null;
  }

  long bytes() {
    return bytes;
  }

  /** How long the page that {@link #dropSoonest} would drop has left; for ever if none. */
  long soonest(long now) {
    Ring ring = soonestRing();
    return ring == null ? Long.MAX_VALUE : ring.pages().firstExpires() - now;
  }

  /** Drops one page, and returns the bytes that this freed: 0 if there was none. */
  long dropSoonest() {
    Ring ring = soonestRing();
    if (ring == null) {
      return 0;
    }
    Pages pages = ring.pages();
    long before = pages.size();
    pages.dropFirst();
    long freed = before - pages.size();
    bytes -= freed;
    if (pages.size() == 0) {
      byLifetime.values().remove(ring);
    }
    return freed;
  }

  private @Nullable Ring soonestRing() {
    Ring soonest = null;
    for (Ring ring : byLifetime.values()) {
      if (soonest == null || ring.pages().firstExpires() - soonest.pages().firstExpires() < 0) {
        soonest = ring;
      }
    }
    return soonest;
  }

  private Ring ringFor(long budget) {
    int wanted = Ints.saturatedCast(budget / BYTES_PER_BUCKET);
    int buckets = Ints.constrainToRange(wanted, FEWEST_BUCKETS, MOST_BUCKETS);
    return new Ring(buckets, random.nextLong(), sparePages);
  }
}
