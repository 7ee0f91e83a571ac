package dev.oneflight.system.clients;

import static dev.oneflight.system.TestNode.eventually;
import static dev.oneflight.system.clients.Watches.assertFails;
import static dev.oneflight.system.clients.Watches.nextText;
import static dev.oneflight.system.clients.Watches.question;
import static dev.oneflight.system.clients.Watches.rest;
import static dev.oneflight.system.clients.Watches.sample;
import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.client.OneflightClient;
import dev.oneflight.client.OneflightException.Reason;
import dev.oneflight.client.Requests;
import dev.oneflight.client.Watch;
import dev.oneflight.loadtest.rig.TcpTap;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.Tokens;
import dev.oneflight.system.TestNode;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.Resume;
import dev.oneflight.v1.WatchRequest;
import dev.oneflight.v1.WatchResponse;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** The Java client over a connection that breaks. */
class ClientResumeTest extends ClientFixture {
  @Test
  void aWatchThatIsCutAgainAndAgainDeliversExactlyTheProvidersText() {
    Random random = new Random(6);
    try (Watch watch = client.watch(sample().setScope("customer-7").build())) {
      Call call = provider.next();
      StringBuilder text = new StringBuilder();
      int sent = 0;
      for (int cuts = 0; cuts < 15; cuts++) {
        // More than is read, so that the cut finds some events on their way and some not yet sent.
        for (int more = 1 + random.nextInt(150); more > 0; more--) {
          call.delta(Tokens.token(1, sent++));
        }
        text.append(nextText(watch));
        tap.cut();
        call.delta(Tokens.token(1, sent++));
        while (text.length() < Tokens.text(1, sent).length()) {
          text.append(nextText(watch));
        }
      }
      call.finish();

      assertThat(text + rest(watch)).isEqualTo(Tokens.text(1, sent));
    }
    assertThat(tries).hasValueGreaterThan(15);
    assertThat(calls()).isEqualTo(1);
  }

  @Test
  void aRawWatchThatIsCutBeforeAndAfterOutputDeliversTheProvidersBytes() {
    String body = "{\"model\":\"sim\",\"stream\":true,\"temperature\":1,\"messages\":[]}";
    var sent = new ByteArrayOutputStream();
    var got = new ByteArrayOutputStream();
    try (Watch watch = client.watch(Requests.raw("/v1/chat/completions", body).build())) {
      Call call = provider.next().tap(sent::writeBytes);
      assertThat(watch.next().hasAttached()).isTrue();
      for (int cuts = 0; cuts < 3; cuts++) {
        tap.cut();
        call.delta("é" + cuts);
        while (got.size() < sent.size()) {
          WatchResponse event = watch.next();
          assertThat(event.hasRaw()).as("%s", event).isTrue();
          got.writeBytes(event.getRaw().toByteArray());
        }
      }
      call.finish();
      watch.forEachRemaining(event -> got.writeBytes(event.getRaw().toByteArray()));
    }
    assertThat(got.toByteArray()).isEqualTo(sent.toByteArray());
    assertThat(calls()).isEqualTo(1);
  }

  @Test
  void aCutBeforeTheFlightIsKnownDoesNotPayTwice() throws Exception {
    for (CompleteRequest.Builder request : List.of(sample(), question())) {
      var answer = client.completeAsync(request.build());
      Call call = provider.next();
      tap.cut();
      call.delta("Once.").finish();
      assertThat(answer.get().getChoices(0).getText()).isEqualTo("Once.");
    }
    try (Watch watch = client.watch(sample().build())) {
      Call call = provider.next();
      tap.cut();
      call.delta("Once.").finish();
      assertThat(rest(watch)).isEqualTo("Once.");
    }
    assertThat(calls()).isEqualTo(3);
  }

  @Test
  void anAnswerThatWasLostOnTheWayIsNotPaidForAgain() throws Exception {
    client.completeAsync(question().build());
    provider.next().play(Reply.ok());
    eventually().until(() -> triesEnded.get() == 1);

    var answer = client.completeAsync(sample().build());
    Call call = provider.next();
    tap.drop();
    call.delta("Once.").finish();
    eventually().until(() -> provider.openCalls() == 0);
    tap.cut();
    tap.restore();
    assertThat(answer.get().getChoices(0).getText()).isEqualTo("Once.");
    assertThat(calls()).isEqualTo(2);
  }

  @Test
  void aKeyedWatchResumesWithItsKey() {
    List<String> sent = new CopyOnWriteArrayList<>();
    CompleteRequest request = sample().setIdempotencyKey("job-17").build();
    try (Watch watch = client.watch(request)) {
      Call call = provider.next().delta("a");
      assertThat(nextText(watch)).isEqualTo("a");
      tap.spy(sent::add);
      tap.cut();
      call.delta("b").finish();
      assertThat(rest(watch)).isEqualTo("b");
    }
    assertThat(String.join("", sent)).contains("job-17").doesNotContain("Question");
    assertThat(rest(client.watch(request))).isEqualTo("ab");
    assertThat(calls()).isEqualTo(1);
  }

  @Test
  void aCallerCanResumeFromAnOffsetOrJoinByFingerprint() {
    Call call;
    WatchResponse attached;
    Resume.Builder resume = Resume.newBuilder();
    try (Watch watch = client.watch(question().setScope("s").build())) {
      call = provider.next().delta("a");
      attached = watch.next();
      WatchResponse event = watch.next();
      while (Watches.text(event).isEmpty()) {
        event = watch.next();
      }
      resume.setFlightId(attached.getAttached().getId()).setOffset(event.getOffset());
    }
    WatchRequest.Builder scoped = WatchRequest.newBuilder().setScope("s");
    try (Watch resumed = client.watch(scoped.setResume(resume).build());
        Watch joined =
            client.watch(scoped.setFingerprint(attached.getAttached().getFingerprint()).build())) {
      assertThat(resumed.next().hasAttached()).isTrue();
      tap.cut();
      call.delta("b").finish();
      assertThat(rest(resumed)).isEqualTo("b");
      assertThat(rest(joined)).isEqualTo("ab");
    }
    WatchRequest unscoped = WatchRequest.newBuilder().setResume(resume).build();
    assertFails(Reason.FLIGHT_NOT_FOUND, () -> rest(client.watch(unscoped)));
  }

  @Test
  void aWatchPassesOverANodeThatDoesNotKnowItsFlight() {
    try (TestNode stranger = TestNode.with("--upstream", provider.url()).start();
        TcpTap other = new TcpTap(stranger.node().grpcPort());
        OneflightClient both =
            OneflightClient.builder("127.0.0.1:" + tap.port(), "127.0.0.1:" + other.port())
                .build();
        Watch watch = both.watch(question().build())) {
      Call call = provider.next().delta("a");
      assertThat(nextText(watch)).isEqualTo("a");
      (node.gauges().flights().isEmpty() ? other : tap).cut();
      call.delta("b").finish();
      assertThat(rest(watch)).isEqualTo("b");
    }
    assertThat(calls()).isEqualTo(1);
  }

  @Test
  void aFlightThatIsGoneBeforeAnyOutputIsAskedForAgain() {
    try (Watch watch = client.watch(question().setPolicy("brief").build())) {
      Call first = provider.next();
      assertThat(watch.next().hasAttached()).isTrue();
      // The client's next connection is held up until the node has dropped the flight.
      tap.drop();
      tap.cut();
      first.awaitClosed();
      tap.restore();
      provider.next().delta("Anew.").finish();
      assertThat(rest(watch)).isEqualTo("Anew.");
    }
  }

  @Test
  void askingAgainForFlightsThatAreGoneCountsAgainstMaxRetries() throws InterruptedException {
    try (OneflightClient twice = builder().maxRetries(2).build();
        Watch watch = twice.watch(question().setPolicy("brief").build())) {
      for (int flight = 0; flight < 3; flight++) {
        Call call = provider.next();
        assertThat(watch.next().hasAttached()).isTrue();
        // By the client's own clock, a stream that stays up for a second has got further.
        Thread.sleep(1100);
        tap.drop();
        tap.cut();
        call.awaitClosed();
        tap.restore();
      }
      assertFails(Reason.FLIGHT_NOT_FOUND, watch::next);
    }
    assertThat(calls()).isEqualTo(3);
  }

  @Test
  void aNodeThatStaysAwayEndsTheWatchInAnError() {
    try (Watch watch = client.watch(question().build())) {
      provider.next().delta("a");
      nextText(watch);
      tap.close();
      assertThat(assertFails(Reason.CONNECTION_FAILED, () -> rest(watch)).retryable()).isTrue();
    }
    assertThat(tries).hasValue(4);
  }
}
