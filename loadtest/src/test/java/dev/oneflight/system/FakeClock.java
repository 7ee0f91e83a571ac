package dev.oneflight.system;

import dev.oneflight.server.common.Clock;
import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Time that moves only when a test says so. A timer with no delay runs at once. */
public final class FakeClock implements Clock {
  private final long epochMillis = System.currentTimeMillis();
  private final PriorityQueue<Task> tasks =
      new PriorityQueue<>(Comparator.comparingLong(Task::due));
  private final Set<ScheduledExecutorService> loops = ConcurrentHashMap.newKeySet();
  private volatile long now;

  @Override
  public long nanos() {
    return now;
  }

  @Override
  public long epochMillis() {
    return epochMillis + TimeUnit.NANOSECONDS.toMillis(now);
  }

  @Override
  public synchronized Timer schedule(
      ScheduledExecutorService loop, long delayNanos, Runnable action) {
    Task task = new Task(now + delayNanos, loop, action);
    loops.add(loop);
    if (delayNanos <= 0) {
      loop.execute(task);
    } else {
      tasks.add(task);
    }
    return task;
  }

  /** Moves on, stopping at each timer that falls due until it has run. */
  public void advance(Duration by) {
    settle();
    long end = now + by.toNanos();
    for (Task task = nextBy(end); task != null; task = nextBy(end)) {
      CompletableFuture.runAsync(task, task.loop).orTimeout(30, TimeUnit.SECONDS).join();
      settle();
    }
  }

  /** Timers that have neither run nor been cancelled. */
  public synchronized int timers() {
    return tasks.size();
  }

  // Lets the loops finish what they are doing, such as setting a timer.
  private void settle() {
    for (ScheduledExecutorService loop : loops) {
      if (!loop.isShutdown()) {
        CompletableFuture.runAsync(() -> {}, loop).orTimeout(30, TimeUnit.SECONDS).join();
      }
    }
  }

  private synchronized Task nextBy(long end) {
    tasks.removeIf(task -> task.loop.isShutdown());
    Task next = tasks.isEmpty() || tasks.peek().due > end ? null : tasks.remove();
    now = next == null ? end : next.due;
    return next;
  }

  private final class Task implements Runnable, Timer {
    final long due;
    final ScheduledExecutorService loop;
    final Runnable action;
    volatile boolean cancelled;

    Task(long due, ScheduledExecutorService loop, Runnable action) {
      this.due = due;
      this.loop = loop;
      this.action = action;
    }

    long due() {
      return due;
    }

    @Override
    public void run() {
      if (!cancelled) {
        action.run();
      }
    }

    @Override
    public void cancel() {
      cancelled = true;
      synchronized (FakeClock.this) {
        tasks.remove(this);
      }
    }
  }
}
