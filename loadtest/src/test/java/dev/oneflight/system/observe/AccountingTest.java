package dev.oneflight.system.observe;

import static dev.oneflight.system.TestNode.eventually;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.oneflight.loadtest.rig.RedisRig;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.Http;
import dev.oneflight.system.TestNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** After storms, faults, hang-ups and replays, the metrics and the ledger match the provider. */
class AccountingTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String CONFIG =
      """
      policies:
        default: {ttl: 10m, linger: 1m, negative_ttl: 10m}
        brief: {linger: 0s}
        impatient: {max_wait: 100ms, on_timeout: new_leader}
        expiring: {ttl: 1ms, stale_if_error: 10m}
      """;

  /** The script's requests, by source. */
  private static final Map<String, Long> SOURCES =
      Map.of("upstream", 10L, "joined", 27L, "cache", 3L, "stale", 1L, "replay", 2L, "none", 2L);

  @AutoClose private final SimProvider provider = SimProvider.manual();
  @TempDir private Path ledgers;

  // Leaders go to the near node and most others to the far one. Without Redis they are one node.
  private TestNode near;
  private TestNode far;
  private long avoidedCalls;
  private long avoidedInput;
  private long avoidedOutput;

  @Test
  void onOneNode() throws IOException {
    try (TestNode node = node("only")) {
      play(node, node);
    }
    checkLedgers();
  }

  @Test
  void acrossTwoNodes() throws IOException {
    try (RedisRig redis = RedisRig.standalone();
        TestNode one = node("one", "--redis", redis.url());
        TestNode two = node("two", "--redis", redis.url())) {
      eventually().until(() -> Scrape.of(List.of(one, two)).sum("redis_up") == 2);
      play(one, two);
    }
    checkLedgers();
  }

  @Test
  void aNodeThatStopsWritesItsRunningCallAndTheTakeoverIsBilledByTheOther() throws IOException {
    try (RedisRig redis = RedisRig.standalone();
        TestNode one = node("one", "--redis", redis.url());
        TestNode two = node("two", "--redis", redis.url())) {
      eventually().until(() -> Scrape.of(List.of(one, two)).sum("redis_up") == 2);
      one.chat(Http.chat("q"));
      provider.next();
      Http waiter = two.chat(Http.chat("q"));
      two.awaitReaders(1);
      one.node().close();
      provider.next().delta("again").finish();

      assertThat(waiter.text()).isEqualTo("again");
      Scrape now = Scrape.of(List.of(two));
      assertThat(now.sum("provider_calls_total", "cause=takeover")).isEqualTo(1);
      assertThat(now.sum("avoided_calls_total")).isZero();
    }
    assertThat(where(ledgerLines(), "type", "call"))
        .extracting(call -> call.get("cause").asText() + " " + call.get("billed_output_tokens"))
        .containsExactlyInAnyOrder("first null", "takeover 1");
  }

  private TestNode node(String name, String... more) {
    Stream<String> flags =
        Stream.of("--upstream", provider.url(), "--ledger", ledgers.resolve(name).toString());
    return TestNode.with(Stream.concat(flags, Stream.of(more)).toArray(String[]::new))
        .config(CONFIG)
        .start();
  }

  private void play(TestNode nearNode, TestNode farNode) {
    near = nearNode;
    far = farNode;
    stormThenHits();
    failureIsSharedThenCached();
    streamIsCut();
    leaderHangsUp();
    everybodyHangsUp();
    secondCallWins();
    keyIsReplayedAndMisused();
    leaderIsServedStale();
    notSharedOrRefused();
    eventually().untilAsserted(this::checkMetrics);
  }

  private void stormThenHits() {
    Http leader = near.chat(Http.stream("storm"));
    Call call = provider.next();
    List<Http> waiters = Stream.generate(() -> far.chat(Http.stream("storm"))).limit(20).toList();
    Grpc.Watch watch = far.grpc().watch(Grpc.chat("storm"));
    var complete = far.grpc().complete(Grpc.chat("storm"));
    awaitCallers(22);
    call.delta("a").delta("b").delta("c").finish();

    assertThat(leader.text()).isEqualTo("abc");
    assertThat(waiters).extracting(Http::text).containsOnly("abc");
    assertThat(watch.text()).isEqualTo("abc");
    assertThat(complete.join().getChoices(0).getText()).isEqualTo("abc");
    assertThat(near.chat(Http.stream("storm")).text()).isEqualTo("abc");
    assertThat(far.grpc().watch(Grpc.chat("storm")).text()).isEqualTo("abc");
    avoided(24, call, 3);
  }

  private void failureIsSharedThenCached() {
    Http leader = near.chat(Http.stream("failure"));
    Call call = provider.next();
    Http waiter = far.chat(Http.stream("failure"));
    var complete = far.grpc().complete(Grpc.chat("failure"));
    awaitCallers(2);
    call.fail(500);

    assertThat(List.of(leader, waiter)).extracting(Http::status).containsOnly(500);
    assertThat(Grpc.reason(Grpc.error(complete))).isEqualTo("PROVIDER_ERROR");
    assertThat(near.chat(Http.stream("failure")).status()).isEqualTo(500);
  }

  private void streamIsCut() {
    Http leader = near.chat(Http.stream("cut"));
    Call call = provider.next().delta("half");
    Grpc.Watch watch = far.grpc().watch(Grpc.chat("cut")).until("half");
    call.end();

    leader.until("incomplete_answer");
    assertThat(Grpc.reason(watch.error())).isEqualTo("INCOMPLETE_ANSWER");
  }

  private void leaderHangsUp() {
    Http leader = near.chat(Http.stream("left"));
    Call call = provider.next().delta("first");
    Grpc.Watch watch = far.grpc().watch(Grpc.chat("left")).until("first");
    leader.close();
    eventually().until(() -> nodes().stream().mapToLong(n -> n.gauges().readers()).sum() == 1);
    call.delta("second").finish();

    assertThat(watch.text()).isEqualTo("firstsecond");
    avoided(1, call, 2);
  }

  private void everybodyHangsUp() {
    Grpc.Watch leader = near.grpc().watch(Grpc.chat("nobody").setPolicy("brief"));
    Call call = provider.next().delta("first");
    leader.until("first").close();
    call.awaitClosed();
  }

  private void secondCallWins() {
    Http leader = near.chat(Http.stream("hung"), "Oneflight-Policy", "impatient");
    Call hung = provider.next().head();
    assertThat(leader.status()).isEqualTo(200);
    Http waiter = far.chat(Http.stream("hung"), "Oneflight-Policy", "impatient");
    Call second = provider.next();
    second.delta("late").finish();

    assertThat(List.of(leader, waiter)).extracting(Http::text).containsOnly("late");
    hung.awaitClosed();
    avoided(1, second, 1);
  }

  private void keyIsReplayedAndMisused() {
    String body = Http.chat("keyed", "\"temperature\":1");
    Http first = near.chat(body, "Idempotency-Key", "k");
    Call call = provider.next();
    call.delta("x").delta("y").finish();

    assertThat(first.text()).isEqualTo("xy");
    assertThat(far.chat(body, "Idempotency-Key", "k").text()).isEqualTo("xy");
    var retry = far.grpc().complete(Grpc.raw(Http.CHAT, body).setIdempotencyKey("k"));
    assertThat(retry.join().getRaw().toStringUtf8()).isEqualTo(first.body());
    assertThat(far.chat(Http.chat("other"), "Idempotency-Key", "k").status()).isEqualTo(422);
    avoided(2, call, 2);
  }

  private void leaderIsServedStale() {
    Http first = near.chat(Http.chat("old"), "Oneflight-Policy", "expiring");
    provider.next().delta("old").finish();
    assertThat(first.text()).isEqualTo("old");
    long answered = System.nanoTime();
    eventually().until(() -> System.nanoTime() - answered > 50_000_000);

    Http second = near.chat(Http.chat("old"), "Oneflight-Policy", "expiring");
    provider.next().fail(503);
    assertThat(second.source()).isEqualTo("stale");
    assertThat(second.text()).isEqualTo("old");
  }

  private void notSharedOrRefused() {
    for (int i = 0; i < 2; i++) {
      Http own = far.post("/v1/messages", Http.chat("own", "\"temperature\":1"));
      provider.next().delta("mine").finish();
      assertThat(own.body()).contains("mine");
    }
    assertThat(far.chat(Http.chat("no"), "Oneflight-Policy", "unheard-of").status()).isEqualTo(400);
  }

  private List<TestNode> nodes() {
    return Stream.of(near, far).distinct().toList();
  }

  /** Waits for the leader on the near node, and for this many waiters on the far one. */
  private void awaitCallers(int waiters) {
    far.awaitReaders(nodes().size() == 1 ? waiters + 1 : waiters);
  }

  private void avoided(int callers, Call call, int outputTokens) {
    avoidedCalls += callers;
    avoidedInput += (long) callers * call.inputTokens();
    avoidedOutput += (long) callers * outputTokens;
  }

  private void checkMetrics() {
    Scrape now = Scrape.of(nodes());
    assertThat(now.sum("provider_calls_total")).isEqualTo(provider.calls());
    assertThat(now.sum("provider_calls_total", "cause=wait_window")).isEqualTo(1);
    assertThat(now.sum("billed_calls_total")).isEqualTo(provider.calls());
    assertThat(now.sum("billed_calls_total", "outcome=cancelled"))
        .isEqualTo(provider.closedEarly());
    assertThat(now.sum("billed_calls_total", "outcome=failed")).isEqualTo(3);
    assertThat(now.sum("billed_usage_unknown_total")).isEqualTo(3 + provider.closedEarly());
    assertThat(now.sum("billed_tokens_total", "kind=input")).isEqualTo(provider.inputTokens());
    assertThat(now.sum("billed_tokens_total", "kind=output")).isEqualTo(provider.outputTokens());

    assertThat(now.sum("avoided_calls_total")).isEqualTo(avoidedCalls);
    assertThat(now.sum("avoided_tokens_total", "kind=input")).isEqualTo(avoidedInput);
    assertThat(now.sum("avoided_tokens_total", "kind=output")).isEqualTo(avoidedOutput);

    SOURCES.forEach(
        (source, count) ->
            assertThat(now.sum("requests_total", "source=" + source)).as(source).isEqualTo(count));
    assertThat(now.sum("requests_total", "door=grpc")).isEqualTo(8);
    assertThat(now.sum("requests_total", "outcome=cancelled")).isEqualTo(2);
    assertThat(now.sum("requests_total", "outcome=failed")).isEqualTo(8);
    assertThat(now.sum("failures_total", "reason=provider_error")).isEqualTo(4);
    assertThat(now.sum("wait_seconds_count")).isEqualTo(SOURCES.get("joined"));
    assertThat(now.sum("wait_timeouts_total")).isEqualTo(1);
    assertThat(now.sum("shared_failures_total")).isEqualTo(3);
    assertThat(now.sum("negative_hits_total")).isEqualTo(1);
    assertThat(now.sum("key_replays_total")).isEqualTo(2);
    assertThat(now.sum("key_conflicts_total")).isEqualTo(1);
    assertThat(now.sum("unshared_requests_total", "reason=sampled")).isEqualTo(3);
    assertThat(now.sum("duplicate_calls_total", "api=messages")).isEqualTo(1);
    assertThat(now.sum("flights") + now.sum("readers")).isZero();
  }

  private List<JsonNode> ledgerLines() throws IOException {
    List<JsonNode> lines = new ArrayList<>();
    try (Stream<Path> files = Files.list(ledgers)) {
      for (Path file : files.toList()) {
        for (String line : Files.readAllLines(file)) {
          lines.add(JSON.readTree(line));
        }
      }
    }
    return lines;
  }

  private void checkLedgers() throws IOException {
    List<JsonNode> lines = ledgerLines();
    List<JsonNode> calls = where(lines, "type", "call");
    List<JsonNode> requests = where(lines, "type", "request");

    assertThat(sum(lines, "billed_input_tokens")).isEqualTo(provider.inputTokens());
    assertThat(sum(lines, "billed_output_tokens")).isEqualTo(provider.outputTokens());
    assertThat(calls)
        .extracting(call -> call.get("provider_request_id").asText())
        .containsExactlyInAnyOrderElementsOf(
            LongStream.rangeClosed(1, provider.calls()).mapToObj(n -> "req_" + n).toList());
    assertThat(where(calls, "policy", "impatient"))
        .extracting(call -> call.get("cause").asText() + " " + call.get("outcome").asText())
        .containsExactly("first cancelled", "wait_window answered");

    assertThat(requests.stream().collect(groupingBy(r -> r.get("source").asText(), counting())))
        .isEqualTo(SOURCES);
    assertThat(sum(requests, "avoided_input_tokens")).isEqualTo(avoidedInput);
    assertThat(sum(requests, "avoided_output_tokens")).isEqualTo(avoidedOutput);
    List<JsonNode> billed = where(calls, "outcome", "answered");
    assertThat(where(requests, "outcome", "answered"))
        .as("each answer leads to the one call that paid for it")
        .allSatisfy(
            request ->
                assertThat(where(billed, "flight", request.get("flight").asText())).hasSize(1));
  }

  private static List<JsonNode> where(List<JsonNode> lines, String field, String value) {
    return lines.stream().filter(line -> line.get(field).asText().equals(value)).toList();
  }

  private static long sum(List<JsonNode> lines, String field) {
    return lines.stream().mapToLong(line -> line.path(field).asLong()).sum();
  }
}
