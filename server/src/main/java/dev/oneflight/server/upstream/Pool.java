package dev.oneflight.server.upstream;

import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One loop's idle connections to one endpoint, the most recent first. Confined to that loop. */
final class Pool {
  /**
   * Under the 5 s after which uvicorn, Node and llama.cpp close an idle connection. A request that
   * met such a close would fail, since it is never sent twice.
   */
  private static final long IDLE_NANOS = Duration.ofSeconds(4).toNanos();

  private final EventLoop loop;
  private final ArrayDeque<Connection> idle = new ArrayDeque<>();
  private boolean sweeping;

  Pool(EventLoop loop) {
    this.loop = loop;
  }

  @Nullable Connection take() {
    for (Connection next = idle.pollFirst(); next != null; next = idle.pollFirst()) {
      if (next.isOpen() && !isOld(next)) {
        return next;
      }
      next.close();
    }
    return null;
  }

  void put(Connection connection) {
    idle.addFirst(connection);
    sweepLater();
  }

  private void sweepLater() {
    if (!sweeping && !idle.isEmpty()) {
      sweeping = true;
      loop.schedule(this::sweep, IDLE_NANOS, TimeUnit.NANOSECONDS);
    }
  }

  private void sweep() {
    sweeping = false;
    while (!idle.isEmpty() && isOld(idle.getLast())) {
      idle.removeLast().close();
    }
    sweepLater();
  }

  private static boolean isOld(Connection connection) {
    return System.nanoTime() - connection.idleSince() >= IDLE_NANOS;
  }
}
