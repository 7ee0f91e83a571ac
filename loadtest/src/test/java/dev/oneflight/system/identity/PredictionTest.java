package dev.oneflight.system.identity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.server.analysis.Analysis;
import dev.oneflight.server.analysis.Layout;
import dev.oneflight.server.analysis.Report;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.ConfigSource;
import dev.oneflight.system.FakeClock;
import dev.oneflight.system.Http;
import dev.oneflight.system.TestNode;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What analyze predicts for a timed log, against what a node saves on it. */
class PredictionTest {
  private static final Duration LATENCY = Duration.ofSeconds(4);

  private record Line(long millis, String tenant, String body) {}

  private record Running(long endMillis, Call call, Http leader) {}

  private final FakeClock clock = new FakeClock();

  @ParameterizedTest
  @ValueSource(strings = {"default", "faq"})
  void predictsTheCallsSavedWithinTwoPercent(String policy) throws IOException {
    List<Line> log = traffic();
    long saved = log.size() - play(log, policy);
    assertThat(saved).isBetween(log.size() / 2L, log.size() * 19L / 20);
    assertThat((long) predict(log, policy).saved().calls()).isCloseTo(saved, withinPercentage(2));
  }

  /** Random arrivals of a few hot questions and many rare ones, some shouted and some sampled. */
  private static List<Line> traffic() {
    Random random = new Random(7);
    List<Line> log = new ArrayList<>();
    for (long millis = 0; log.size() < 1500; millis += random.nextInt(500)) {
      String question = random.nextInt(8) == 0 ? "QUESTION " : "Question ";
      String body =
          Http.stream(
              question + (int) Math.pow(30, Math.pow(random.nextDouble(), 2)),
              "\"temperature\":" + (random.nextInt(20) == 0 ? 1 : 0),
              "\"request_id\":" + log.size());
      log.add(new Line(millis, "t" + random.nextInt(2), body));
    }
    return log;
  }

  private static Report.PolicyResult predict(List<Line> log, String policy) throws IOException {
    StringBuilder text = new StringBuilder();
    for (Line line : log) {
      text.append(
          "{\"time\":%d,\"tenant\":\"%s\",\"body\":%s}\n"
              .formatted(1767225600000L + line.millis(), line.tenant(), line.body()));
    }
    Config config = new ConfigSource(null, "https://llm.example", policy, Map.of()).read();
    return new Analysis(config, new Layout(Map.of(), null), List.of(), LATENCY, Duration.ZERO)
        .run(new ByteArrayInputStream(text.toString().getBytes(UTF_8)), lines -> {})
        .policies()
        .get(0);
  }

  /** Returns the number of provider calls. Each stays open for its latency on the node's clock. */
  private long play(List<Line> log, String policy) {
    Queue<Call> started = new ConcurrentLinkedQueue<>();
    Queue<Running> running = new ArrayDeque<>();
    try (SimProvider provider = SimProvider.start();
        TestNode node = TestNode.with("--upstream", provider.url(), "--policy", policy)) {
      node.clock(clock).start();
      provider.handle(
          call -> {
            started.add(call);
            call.delta("a");
          });
      for (Line line : log) {
        finishUntil(line.millis(), running);
        Http http = node.chat(line.body(), "Authorization", "Bearer " + line.tenant());
        if (http.source().equals("upstream")) {
          http.until("\"a\"");
          running.add(new Running(line.millis() + LATENCY.toMillis(), started.remove(), http));
        } else {
          http.close();
        }
      }
      finishUntil(clock.nanos() / 1_000_000 + LATENCY.toMillis(), running);
      return provider.calls();
    }
  }

  private void finishUntil(long millis, Queue<Running> running) {
    while (!running.isEmpty() && running.peek().endMillis() <= millis) {
      Running next = running.remove();
      advanceTo(next.endMillis());
      next.call().finish();
      try (Http leader = next.leader()) {
        assertThat(leader.body()).endsWith("[DONE]\n\n");
      }
    }
    advanceTo(millis);
  }

  private void advanceTo(long millis) {
    clock.advance(Duration.ofMillis(millis).minusNanos(clock.nanos()));
  }
}
