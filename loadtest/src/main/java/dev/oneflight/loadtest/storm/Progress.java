package dev.oneflight.loadtest.storm;

import io.netty.channel.EventLoop;
import java.io.PrintWriter;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;

/** Says how far a run has got, every two seconds. */
record Progress(PrintWriter out) {
  /** Waits for the result. The count is read on the loop. */
  <T> T follow(EventLoop loop, CompletableFuture<T> result, IntSupplier ended, int requests) {
    Future<?> ticks =
        loop.scheduleAtFixedRate(
            () -> out.printf("  ... %,d of %,d requests have ended%n", ended.getAsInt(), requests),
            2,
            2,
            TimeUnit.SECONDS);
    try {
      return result.join();
    } finally {
      ticks.cancel(false);
    }
  }
}
