package dev.oneflight.system.node;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.Tokens;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.Http;
import dev.oneflight.v1.Choice;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.CompleteResponse;
import dev.oneflight.v1.Share;
import dev.oneflight.v1.Source;
import dev.oneflight.v1.WatchResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SharingTest extends OneNode {
  @Test
  void twoHundredCallersThroughBothDoorsMakeOneCallAndLateOnesCatchUp() {
    List<CompletableFuture<CompleteResponse>> completes =
        times(100, () -> grpc.complete(Grpc.chat("q")));
    List<Grpc.Watch> early = times(50, () -> grpc.watch(Grpc.chat("q")));
    node.awaitReaders(150);
    Call call = provider.next().delta("one ").delta("two ");
    early.forEach(watch -> watch.until("one two "));

    List<Grpc.Watch> late = times(50, () -> grpc.watch(Grpc.chat("q")));
    Http http = node.chat(Http.stream("q"));
    late.forEach(watch -> watch.until("one two "));
    http.until("two ");
    call.delta("three");
    late.forEach(watch -> watch.until("three"));
    http.until("three");
    call.finish();

    assertThat(completes)
        .allSatisfy(
            reply -> assertThat(reply.join().getChoices(0).getText()).isEqualTo("one two three"));
    assertThat(Stream.concat(early.stream(), late.stream()).map(Grpc.Watch::text))
        .containsOnly("one two three");
    assertThat(late)
        .allSatisfy(
            watch -> assertThat(watch.flight().getSource()).isEqualTo(Source.SOURCE_JOINED));
    assertThat(http.text()).isEqualTo("one two three");
    assertThat(http.header("Oneflight-Flight")).isEqualTo(late.get(0).flight().getId());
    assertThat(http.header("Oneflight-Fingerprint"))
        .isEqualTo(late.get(0).flight().getFingerprint());
    assertThat(provider.calls()).isEqualTo(1);
  }

  @Test
  void leaderWaiterAndHitGetTheProvidersBytesAndTheProviderGetsTheLeaders() {
    String body = "{ \"seed\":9007199254740995, \"stream\":true,\"model\":\"m\",\"messages\":[]}";
    String events =
        """
        : hello\r
        \r
        event: unknown
        data: {"zz":1}

        data: {"choices":[{"index":0,"delta":{"content":"é"},"finish_reason":"stop"}]}

        data: [DONE]

        """;
    Http leader = node.chat(body);
    Call call = provider.next();
    Grpc.Watch waiter = grpc.watch(Grpc.raw(Http.CHAT, body));
    node.awaitReaders(2);
    call.head(
        200,
        "content-type",
        "text/event-stream",
        "set-cookie",
        "a=b",
        "x-ratelimit-limit-requests",
        "5");
    call.raw(events).end();

    assertThat(call.bodyText()).isEqualTo(body);
    assertThat(List.of(leader.body(), waiter.text())).containsOnly(events);
    Http hit = node.chat(body);
    assertThat(hit.body()).isEqualTo(events);
    assertThat(List.of(leader.source(), hit.source())).containsExactly("upstream", "cache");
    assertThat(leader.header("set-cookie")).isNull();
    assertThat(leader.header("x-ratelimit-limit-requests")).isEqualTo("5");
    assertThat(hit.header("x-ratelimit-limit-requests")).isNull();
  }

  @Test
  void tenantsAndScopesNeverMeet() {
    provider.answer(Reply.ok());
    List<String[]> callers =
        List.of(
            new String[] {"Authorization", "Bearer red"},
            new String[] {"Authorization", "Bearer blue"},
            new String[] {"Authorization", "Bearer red", "Oneflight-Scope", "é"},
            new String[] {"Authorization", "Bearer red", "x-api-key", "other"},
            new String[] {});
    List<Http> together = callers.stream().map(who -> node.chat(Http.stream("q"), who)).toList();
    List<String> first = together.stream().map(Http::text).toList();
    clock.advance(ofSeconds(1));

    assertThat(first).doesNotHaveDuplicates();
    assertThat(callers.stream().map(who -> node.chat(Http.stream("q"), who).text()))
        .isEqualTo(first);
    Grpc red = node.grpc("authorization", "Bearer red");
    assertThat(red.watch(Grpc.chat("q").setScope("é")).text()).isEqualTo(first.get(2));
    assertThat(provider.calls()).isEqualTo(5);
  }

  @Test
  void inputsOutsideTheBodyCountAndAreForwarded() {
    node.chat(Http.chat("q"), "Authorization", "Bearer k", "Cookie", "private");
    Call plain = provider.next();
    node.chat(Http.chat("q"), "Authorization", "Bearer k", "anthropic-beta", "x");
    Call beta = provider.next();
    node.post(Http.CHAT + "?api-version=2", Http.chat("q"), "Authorization", "Bearer k");

    assertThat(provider.next().path()).isEqualTo("/v1/chat/completions?api-version=2");
    assertThat(beta.header("anthropic-beta")).isEqualTo("x");
    assertThat(plain.header("authorization")).isEqualTo("Bearer k");
    assertThat(plain.header("cookie")).isNull();
  }

  @Test
  void samplesAreNotMergedUnlessTheCallerSaysSo() {
    provider.answer(Reply.ok());
    String sampled = Http.chat("q", "\"temperature\":0.9");

    List<Http> own = times(8, () -> node.chat(sampled));
    assertThat(own.stream().map(Http::text)).doesNotHaveDuplicates();
    assertThat(own.get(0).header("Oneflight-Unshared")).isEqualTo("sampled");
    List<Http> shared = times(8, () -> node.chat(sampled, "Oneflight-Share", "always"));
    assertThat(shared.stream().map(Http::text)).containsOnly(Tokens.text(9, 5));
  }

  @Test
  void sideEffectsAreNeverShared() {
    provider.answer(Reply.ok());
    CompleteRequest.Builder stores =
        Grpc.raw(Http.CHAT, Http.chat("q", "\"store\":true")).setShare(Share.SHARE_ALWAYS);

    grpc.complete(stores).join();

    assertThat(grpc.complete(stores).join().getFlight().getUnshared()).isEqualTo("side_effects");
    assertThat(provider.calls()).isEqualTo(2);
  }

  @Test
  void interleavedChoicesStayApart() {
    CompleteRequest.Builder two = Grpc.chat("q");
    two.getChatBuilder().setExtraJson("{\"n\":2}");
    CompletableFuture<CompleteResponse> reply = grpc.complete(two);
    String delta = "{\"index\":%d,\"delta\":{\"content\":\"%s\"},\"finish_reason\":%s}";
    provider
        .next()
        .event(
            "{\"choices\":["
                + delta.formatted(1, "b", null)
                + ","
                + delta.formatted(0, "a", null)
                + "]}")
        .event(
            "{\"choices\":["
                + delta.formatted(0, "A", "\"stop\"")
                + ","
                + delta.formatted(1, "B", "\"stop\"")
                + "]}")
        .event("[DONE]")
        .end();

    assertThat(reply.join().getChoicesList())
        .extracting(Choice::getText)
        .containsExactly("aA", "bB");
    // Each delta of an event that holds two is a place to resume from.
    String id = reply.join().getFlight().getId();
    List<WatchResponse> deltas =
        grpc.resume(id, 0).all().stream().filter(WatchResponse::hasDelta).toList();
    assertThat(deltas).hasSize(4);
    for (int i = 0; i < deltas.size(); i++) {
      assertThat(
              grpc.resume(id, deltas.get(i).getOffset()).all().stream()
                  .filter(WatchResponse::hasDelta))
          .isEqualTo(deltas.subList(i + 1, deltas.size()));
    }
  }

  @Test
  void aRepeatAtTheMomentOfTheLastByteMakesNoCall() {
    provider.answer(Reply.ok());
    for (int i = 0; i < 100; i++) {
      try (Http first = node.chat(Http.stream("q" + i))) {
        first.until("[DONE]");
        try (Http second = node.chat(Http.stream("q" + i))) {
          assertThat(second.text()).isEqualTo(Tokens.text(i + 1, 5));
        }
      }
    }
  }

  @Test
  void hitsDoNotExtendTheTtl() {
    provider.answer(Reply.ok());
    node.chat(Http.chat("q")).body();
    for (int age = 1; age < 30; age++) {
      clock.advance(ofSeconds(1));
      Http hit = node.chat(Http.chat("q"));
      assertThat(List.of(hit.source(), hit.header("Age"))).containsExactly("cache", "" + age);
    }
    clock.advance(ofMillis(5501));

    assertThat(node.chat(Http.chat("q")).source()).isEqualTo("upstream");
  }

  @Test
  void ttlsAreSpreadOut() {
    provider.answer(Reply.ok());
    IntStream.range(0, 40).forEach(i -> node.chat(Http.chat("q" + i)).body());
    clock.advance(ofMillis(32_250));

    assertThat(IntStream.range(0, 40).mapToObj(i -> node.chat(Http.chat("q" + i)).source()))
        .contains("cache", "upstream");
  }

  @Test
  void cacheControlSkipsOldAnswersButStillJoins() {
    Http first = node.chat(Http.chat("q"));
    provider.next().delta("old").finish();
    first.body();
    clock.advance(ofSeconds(5));

    assertThat(node.chat(Http.chat("q"), "Cache-Control", "max-age=6").text()).isEqualTo("old");
    Http fresh = node.chat(Http.chat("q"), "Cache-Control", "max-age=4");
    Call second = provider.next();
    Http joins = node.chat(Http.chat("q"), "Cache-Control", "No-Cache");
    node.awaitReaders(2);
    second.delta("new").finish();

    assertThat(List.of(fresh.text(), joins.text(), node.chat(Http.chat("q")).text()))
        .containsOnly("new");
  }

  @Test
  void noStoreHoldsOverGrpcToo() {
    provider.answer(Reply.ok());
    CompleteResponse reply =
        node.grpc("cache-control", "no-store").complete(Grpc.chat("q").setCallId("c")).join();

    assertThat(reply.getFlight().getUnshared()).isEqualTo("no_store");
    assertThat(node.gauges().cacheBytes()).isZero();
  }

  @Test
  void aNoStoreAnswerIsKeptNowhere() {
    provider.answer(Reply.ok());
    Http secret = node.chat(Http.stream("q"), "Cache-Control", "no-store");
    secret.body();

    assertThat(secret.header("Oneflight-Unshared")).isEqualTo("no_store");
    assertThat(node.gauges().cacheBytes()).isZero();
    assertThat(Grpc.reason(grpc.resume(secret.header("Oneflight-Flight"), 0).error()))
        .isEqualTo("FLIGHT_NOT_FOUND");
  }
}
