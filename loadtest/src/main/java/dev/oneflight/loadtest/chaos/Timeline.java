package dev.oneflight.loadtest.chaos;

import dev.oneflight.loadtest.chaos.Fault.Effect;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/** When each fault held, by {@link System#nanoTime}. Thread-safe. */
final class Timeline {
  static final int EVERY_NODE = -1;

  /** From just before a fault was made until its nodes were seen to be well again. */
  record Window(Fault fault, int node, long from, long to) {
    boolean meets(long start, long end) {
      return from <= end && start <= to;
    }
  }

  final List<Window> windows = new CopyOnWriteArrayList<>();

  /** Whether a node was under a fault with one of these effects, at any time in a span. */
  boolean had(int node, long start, long end, Effect... effects) {
    List<Effect> wanted = List.of(effects);
    return any(
        start,
        end,
        each ->
            (each.node == node || each.node == EVERY_NODE) && wanted.contains(each.fault.effect));
  }

  /** Whether a node may have been without its leases, at any time in a span. */
  boolean disturbed(int node, long start, long end) {
    return had(node, start, end, Effect.ALONE, Effect.STOPPED, Effect.DEAD);
  }

  boolean wiped(long start, long end) {
    return any(start, end, each -> each.fault == Fault.REDIS_WIPE);
  }

  private boolean any(long start, long end, Predicate<Window> wanted) {
    return windows.stream().anyMatch(each -> each.meets(start, end) && wanted.test(each));
  }
}
