package dev.oneflight.server.observe;

import com.google.common.collect.EvictingQueue;
import java.util.List;
import java.util.Queue;

/** What the dashboard's chart shows: the last five minutes, a second at a time. Thread-safe. */
final class History {
  private static final int SECONDS = 300;

  /** What started in one second. */
  record Second(long requests, long calls) {}

  private final Queue<Second> seconds = EvictingQueue.create(SECONDS);
  private Second totals = new Second(0, 0);

  /** Ends a second, given the totals since start-up. */
  synchronized void tick(long requests, long calls) {
    // The total of requests is summed from moving parts, and can read low for a moment.
    Second now = new Second(Math.max(requests, totals.requests), calls);
    seconds.add(new Second(now.requests - totals.requests, now.calls - totals.calls));
    totals = now;
  }

  /** Oldest first. */
  synchronized List<Second> seconds() {
    return List.copyOf(seconds);
  }
}
