package dev.oneflight.loadtest.storm;

import com.google.common.collect.Comparators;
import dev.oneflight.loadtest.caller.Answer;
import dev.oneflight.loadtest.caller.Ask;
import dev.oneflight.loadtest.caller.Caller;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;

/** Requests sent open-loop: evenly over a span, whatever becomes of the earlier ones. */
final class Wave {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final Duration BACKOFF = Duration.ofMillis(500);

  private final EventLoop loop;
  private final Caller caller;
  private final Plan plan;
  private final Tally tally = new Tally();
  private final CompletableFuture<Tally> done = new CompletableFuture<>();
  private final long startNanos = System.nanoTime();
  private int sent;
  private int ended;

  /**
   * What to send.
   *
   * @param retries how often a caller tries again after a failure, obeying its hint
   * @param asks makes each request from its index, in order
   */
  record Plan(int requests, Duration span, int retries, IntFunction<Ask> asks) {}

  Wave(EventLoop loop, Caller caller, Plan plan) {
    this.loop = loop;
    this.caller = caller;
    this.plan = plan;
    loop.execute(this::sendNext);
  }

  CompletableFuture<Tally> done() {
    return done;
  }

  /** Waits until every request has ended. */
  Tally await() {
    return done.join();
  }

  Tally await(Progress progress) {
    return progress.follow(loop, done, () -> ended, plan.requests);
  }

  private void sendNext() {
    send(plan.asks.apply(sent), due());
    if (++sent < plan.requests) {
      loop.schedule(this::sendNext, due() - System.nanoTime(), TimeUnit.NANOSECONDS);
    }
  }

  private long due() {
    return startNanos + plan.span.toNanos() / plan.requests * sent;
  }

  private void send(Ask ask, long dueNanos) {
    new Answer(loop, caller, ask, PATIENCE).ended().thenAccept(got -> settle(ask, got, dueNanos));
  }

  private void settle(Ask ask, Answer answer, long dueNanos) {
    if (!answer.result().ok() && ask.retries < plan.retries) {
      Duration wait = Comparators.max(answer.result().retryAfter(), BACKOFF);
      ask.retries++;
      tally.retries++;
      loop.schedule(() -> send(ask, dueNanos), wait.toNanos(), TimeUnit.NANOSECONDS);
      return;
    }
    tally.add(ask, answer, dueNanos);
    if (++ended == plan.requests) {
      done.complete(tally);
    }
  }
}
