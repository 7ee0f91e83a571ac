package dev.oneflight.server.common;

import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/** Time and timers, so that a test can drive both. Thread-safe. */
public interface Clock {
  Clock SYSTEM =
      new Clock() {
        @Override
        public long nanos() {
          return System.nanoTime();
        }

        @Override
        public long epochMillis() {
          return System.currentTimeMillis();
        }

        @Override
        public Timer schedule(ScheduledExecutorService loop, long delayNanos, Runnable task) {
          ScheduledFuture<?> future = loop.schedule(task, delayNanos, TimeUnit.NANOSECONDS);
          return () -> future.cancel(false);
        }
      };

  /** A monotonic reading. Only the difference between two of them means anything. */
  long nanos();

  /** Wall time, for what is stored or shown. */
  long epochMillis();

  /** Runs {@code task} once, on {@code loop}. */
  Timer schedule(ScheduledExecutorService loop, long delayNanos, Runnable task);

  /** A scheduled task. One that is cancelled from its own loop never runs. */
  interface Timer {
    Timer NONE = () -> {};

    void cancel();
  }
}
