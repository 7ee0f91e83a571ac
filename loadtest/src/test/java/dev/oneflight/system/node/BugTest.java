package dev.oneflight.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.server.common.Clock;
import dev.oneflight.system.Http;
import dev.oneflight.system.TestNode;
import java.util.List;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** A clock that throws stands for any bug in the leader's path. */
class BugTest {
  private final AtomicBoolean broken = new AtomicBoolean();

  private final Clock clock =
      new Clock() {
        @Override
        public long nanos() {
          return SYSTEM.nanos();
        }

        @Override
        public long epochMillis() {
          if (Thread.currentThread().getName().startsWith("oneflight-loop")
              && broken.getAndSet(false)) {
            throw new IllegalStateException("a bug, on purpose");
          }
          return SYSTEM.epochMillis();
        }

        @Override
        public Timer schedule(ScheduledExecutorService loop, long delayNanos, Runnable task) {
          return SYSTEM.schedule(loop, delayNanos, task);
        }
      };

  @Test
  void anUncheckedExceptionFailsEveryWaiterAtOnceAndFreesTheFingerprint() {
    try (SimProvider provider = SimProvider.manual();
        TestNode node = TestNode.with("--upstream", provider.url()).clock(clock).start()) {
      List<Http> callers = OneNode.times(20, () -> node.chat(Http.chat("q")));
      node.awaitReaders(20);

      // The node reads the wall clock to understand an error's Retry-After.
      broken.set(true);
      provider.next().fail(429);

      assertThat(callers.stream().map(http -> http.header("Oneflight-Reason")))
          .containsOnly("INTERNAL");
      provider.answer(Reply.ok());
      assertThat(node.chat(Http.chat("q")).source()).isEqualTo("upstream");
    }
  }

  @Test
  void anUncheckedExceptionBeforeTheCallLeavesNoLaneOpen() {
    try (SimProvider provider = SimProvider.start();
        TestNode node = TestNode.with("--upstream", provider.url()).clock(clock).start()) {
      broken.set(true);

      assertThat(node.chat(Http.chat("q")).status()).isEqualTo(500);
      assertThat(node.chat(Http.chat("q")).status()).isEqualTo(200);
    }
  }
}
