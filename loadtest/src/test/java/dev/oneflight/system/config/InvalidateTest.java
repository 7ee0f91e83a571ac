package dev.oneflight.system.config;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.server.gateway.Door;
import dev.oneflight.system.config.Ask.Result;
import dev.oneflight.v1.InvalidateRequest;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class InvalidateTest extends NodeCase {
  private static final List<Ask> ASKS =
      List.of(new Ask("a").scope("s"), new Ask("b").scope("s"), new Ask("a"));

  @BeforeEach
  void configure() {
    start("policies: {default: {stale_if_error: 1h}}");
  }

  @ThroughBothDoors
  void itReachesExactlyWhatItNames(Door door) {
    String fingerprint = ASKS.get(0).via(door, node).fingerprint();
    outcomes(door);

    invalidate(InvalidateRequest.newBuilder().setFingerprint(fingerprint));
    assertThat(outcomes(door)).containsExactly("upstream", "cache", "cache");
    invalidate(InvalidateRequest.newBuilder().setScope("s"));
    assertThat(outcomes(door)).containsExactly("upstream", "upstream", "cache");
    invalidate(InvalidateRequest.newBuilder().setScope(""));
    assertThat(outcomes(door)).containsExactly("cache", "cache", "upstream");
    invalidateAll();
    assertThat(outcomes(door)).containsOnly("upstream");
    assertThat(outcomes(door)).containsOnly("cache");
  }

  @ThroughBothDoors
  void aRunningFlightFinishesForItsCallersAndIsNeitherJoinedNorCached(Door door) {
    provider.hold();
    Supplier<Result> before = new Ask("q").send(door, node);
    Call old = provider.next();
    provider.answer(Reply.ok());

    invalidateAll();
    assertThat(new Ask("q").via(door, node).text()).isEqualTo(answer(2));
    old.delta("outdated").finish();

    assertThat(before.get().text()).isEqualTo("outdated");
    assertThat(new Ask("q").via(door, node).text()).isEqualTo(answer(2));
  }

  @ThroughBothDoors
  void whatItNamedNeverComesBackAsStaleButAKeyStillReplays(Door door) {
    new Ask("q").key("k").via(door, node);
    invalidateAll();
    provider.answer(Reply.status(503));
    clock.advance(ofMinutes(50));

    assertThat(outcome(new Ask("q"), door)).isEqualTo("PROVIDER_ERROR");
    assertThat(outcome(new Ask("q").key("k"), door)).isEqualTo("replay");
  }

  @Test
  void aRequestThatNamesNothingIsRefused() {
    for (InvalidateRequest.Builder request :
        List.of(
            InvalidateRequest.newBuilder(),
            InvalidateRequest.newBuilder().setTenant(false),
            InvalidateRequest.newBuilder().setFingerprint("abc"))) {
      assertThatThrownBy(() -> invalidate(request)).hasMessageStartingWith("INVALID_ARGUMENT");
    }
  }

  private List<String> outcomes(Door door) {
    return ASKS.stream().map(ask -> outcome(ask, door)).toList();
  }

  private void invalidateAll() {
    invalidate(InvalidateRequest.newBuilder().setTenant(true));
  }

  private void invalidate(InvalidateRequest.Builder request) {
    node.grpc().stub().invalidate(request.build());
  }
}
