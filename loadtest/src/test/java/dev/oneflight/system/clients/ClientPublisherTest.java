package dev.oneflight.system.clients;

import static dev.oneflight.system.TestNode.eventually;
import static dev.oneflight.system.clients.Watches.assertFails;
import static dev.oneflight.system.clients.Watches.question;
import static dev.oneflight.system.clients.Watches.rest;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.oneflight.client.OneflightException.Reason;
import dev.oneflight.client.Watch;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.Tokens;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.WatchResponse;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Flow;
import org.junit.jupiter.api.Test;

/** Back-pressure in the Java client, and the rules of {@link Flow}. */
class ClientPublisherTest extends ClientFixture {
  private static final Reply TEN_MEGABYTES = Reply.ok().tokens(2500).padding(4000);

  private final Reader reader = new Reader();

  @Test
  void aSubscriberGetsOnlyWhatItAsksForAcrossACut() throws Exception {
    provider.answer(TEN_MEGABYTES);
    CompleteRequest request = question().build();
    client.publish(request).subscribe(reader);
    reader.subscription.request(3);
    eventually().until(() -> reader.events.size() == 3);

    // Another caller has the whole answer, so the server could have sent all of it here.
    String whole = client.complete(request).getChoices(0).getText();
    assertThat(bytesRead.get() - whole.length()).isLessThan(500_000);
    assertThat(reader.events).hasSize(3);

    tap.cut();
    reader.subscription.request(50);
    eventually().until(() -> reader.events.size() == 53);
    tap.cut();
    reader.subscription.request(Long.MAX_VALUE);
    reader.subscription.request(Long.MAX_VALUE);
    reader.end.get();
    assertThat(reader.events.stream().map(Watches::text).collect(joining()).equals(whole)).isTrue();
    assertThat(reader.events).filteredOn(WatchResponse::hasAttached).hasSize(1);
    assertThat(calls()).isEqualTo(1);
  }

  @Test
  void anIteratorThatIsNotReadHoldsLittle() {
    provider.answer(TEN_MEGABYTES);
    CompleteRequest request = question().build();
    try (Watch watch = client.watch(request)) {
      String whole = client.complete(request).getChoices(0).getText();
      assertThat(bytesRead.get() - whole.length()).isLessThan(2_000_000);
      assertThat(rest(watch).equals(whole)).isTrue();
    }
  }

  @Test
  void aReaderThatTheServerGaveUpOnResumes() {
    node.config("limits: {reader_stall: 200ms}");
    provider.answer(TEN_MEGABYTES);
    CompleteRequest request = question().build();
    try (Watch watch = client.watch(request)) {
      eventually().until(() -> provider.outputTokens() > 0 && node.gauges().readers() == 0);
      assertThat(rest(watch).replace("_", "")).isEqualTo(Tokens.text(1, 2500));
    }
    assertThat(tries).hasValueGreaterThan(1);
    assertThat(calls()).isEqualTo(1);
  }

  @Test
  void cancellingEndsTheProviderCallAndTheSignals() {
    client.publish(question().setPolicy("brief").build()).subscribe(reader);
    Call call = provider.next();
    reader.subscription.cancel();
    reader.subscription.request(1);
    call.awaitClosed();
    assertThat(reader.events).isEmpty();
    assertThat(reader.end).isNotDone();
  }

  @Test
  void aDeadlineEndsAWatchThatNobodyReads() {
    provider.answer(Reply.ok().fault(Reply.Fault.STALL, 2));
    client.withTimeout(Duration.ofMillis(300)).publish(question().build()).subscribe(reader);
    assertFails(Reason.DEADLINE_EXCEEDED, reader.end::get);
  }

  @Test
  void askingForNothingIsAnError() {
    client.publish(question().build()).subscribe(reader);
    reader.subscription.request(0);
    assertThatThrownBy(reader.end::get).hasCauseInstanceOf(IllegalArgumentException.class);
  }

  private static final class Reader implements Flow.Subscriber<WatchResponse> {
    final Queue<WatchResponse> events = new ConcurrentLinkedQueue<>();
    final CompletableFuture<Void> end = new CompletableFuture<>();
    Flow.Subscription subscription;

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      this.subscription = subscription;
    }

    @Override
    public void onNext(WatchResponse event) {
      events.add(event);
    }

    @Override
    public void onError(Throwable error) {
      end.completeExceptionally(error);
    }

    @Override
    public void onComplete() {
      end.complete(null);
    }
  }
}
