package dev.oneflight.system.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.server.gateway.Door;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.config.Ask.Result;
import dev.oneflight.v1.InvalidateRequest;
import dev.oneflight.v1.Resume;
import dev.oneflight.v1.WatchRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Isolated: random histories of joins, hits, replays, resumes, joins by fingerprint and
 * invalidations, checked against a model that keeps every tenant and scope apart. Each provider
 * call has a text of its own, so any meeting shows, and so does sharing that should happen and does
 * not.
 */
class IsolationTest extends NodeCase {
  private static final int STEPS = 200;

  // Chosen so that names run together if they are ever glued: "a" + "12" + "3" is "a1" + "" + "23".
  private static final List<String> TOKENS = List.of("a", "a1", "a12");
  private static final List<String> SCOPES = List.of("", "1", "12", "2");
  private static final List<String> KEYS = List.of("3", "23", "123");
  private static final List<String> QUESTIONS = List.of("x", "y");

  private record Party(String token, String scope) {}

  /** A party's question, or its idempotency key. */
  private record Slot(Party party, String name) {}

  private record Seen(Slot slot, Result result) {}

  private final Map<Slot, Result> cached = new HashMap<>();
  private final Map<Slot, Seen> keyed = new HashMap<>();
  private final List<Seen> history = new ArrayList<>();
  private final Map<String, Grpc> callers = new HashMap<>();
  private Random random;
  private int calls;

  @ParameterizedTest(name = "seed {0}, named tenants: {1}")
  @CsvSource({"1, true", "2, false"})
  void noTwoTenantsOrScopesEverMeet(long seed, boolean named) {
    random = new Random(seed);
    TOKENS.forEach(token -> node.env(token, token));
    start(
        named ? "tenants: {a: {tokens_env: a}, a1: {tokens_env: a1}, a12: {tokens_env: a12}}" : "");
    TOKENS.forEach(token -> callers.put(token, node.grpc("authorization", "Bearer " + token)));
    List<Runnable> steps =
        List.of(
            this::ask,
            this::ask,
            this::askWithKey,
            this::askWithKey,
            this::overlap,
            this::resume,
            this::joinByFingerprint,
            this::invalidate);

    ask();
    for (int i = 0; i < STEPS; i++) {
      any(steps).run();
      assertThat(provider.calls()).as("provider calls after step %d", i).isEqualTo(calls);
    }
  }

  private void ask() {
    Slot slot = new Slot(anyParty(), any(QUESTIONS));
    expect(slot, request(slot).via(anyDoor(), node));
  }

  private void askWithKey() {
    Slot slot = new Slot(anyParty(), any(QUESTIONS));
    Slot key = new Slot(slot.party, any(KEYS));
    Result result = request(slot).key(key.name).via(anyDoor(), node);
    Seen bound = keyed.get(key);
    if (bound == null) {
      keyed.put(key, expect(slot, result));
    } else if (bound.slot.equals(slot)) {
      assertThat(result)
          .returns("replay", Result::outcome)
          .returns(bound.result.text(), Result::text);
    } else {
      assertThat(result.outcome()).isEqualTo("IDEMPOTENCY_CONFLICT");
    }
  }

  /** Two parties, or one twice, ask one new question while the first's flight runs. */
  private void overlap() {
    Slot first = new Slot(anyParty(), "question " + calls);
    Slot second = new Slot(near(first.party), first.name);
    provider.hold();
    Supplier<Result> leader = request(first).send(anyDoor(), node);
    Call running = provider.next();
    Supplier<Result> other = request(second).send(anyDoor(), node);
    node.awaitReaders(2);
    if (!second.equals(first)) {
      provider.next().play(Reply.ok());
    }
    provider.answer(Reply.ok());
    running.play(Reply.ok());
    expect(first, leader.get());
    expect(second, other.get());
  }

  private void resume() {
    Seen seen = any(history);
    Party party = near(seen.slot.party);
    Resume from = Resume.newBuilder().setFlightId(seen.result.flight()).build();
    expectWatch(party, WatchRequest.newBuilder().setResume(from), seen, seen.result);
  }

  private void joinByFingerprint() {
    Seen seen = any(history);
    WatchRequest.Builder join = WatchRequest.newBuilder().setFingerprint(seen.result.fingerprint());
    expectWatch(near(seen.slot.party), join, seen, cached.get(seen.slot));
  }

  private void invalidate() {
    Seen seen = any(history);
    Party party = near(seen.slot.party);
    InvalidateRequest.Builder request = InvalidateRequest.newBuilder();
    Predicate<Slot> named;
    switch (random.nextInt(6)) {
      case 0 -> {
        request.setTenant(true);
        named = slot -> true;
      }
      case 1, 2 -> {
        request.setScope(party.scope);
        named = slot -> slot.party.scope.equals(party.scope);
      }
      default -> {
        request.setFingerprint(seen.result.fingerprint());
        named = seen.slot::equals;
      }
    }
    callers.get(party.token).stub().invalidate(request.build());
    cached.keySet().removeIf(named.and(slot -> slot.party.token.equals(party.token)));
  }

  private Seen expect(Slot slot, Result result) {
    Result known = cached.putIfAbsent(slot, result);
    assertThat(result.text())
        .as("%s", slot)
        .isEqualTo(known == null ? answer(++calls) : known.text());
    Seen seen = new Seen(slot, result);
    history.add(seen);
    return seen;
  }

  /** Only the owner finds anything, and then only {@code owners}, unless that is null. */
  private void expectWatch(Party party, WatchRequest.Builder request, Seen seen, Result owners) {
    Grpc.Watch watch = callers.get(party.token).watch(request.setScope(party.scope));
    if (party.equals(seen.slot.party) && owners != null) {
      assertThat(watch.text()).isEqualTo(owners.text());
    } else {
      assertThat(Grpc.reason(watch.error())).isEqualTo("FLIGHT_NOT_FOUND");
    }
  }

  private static Ask request(Slot slot) {
    return new Ask(slot.name).token(slot.party.token).scope(slot.party.scope);
  }

  /** The same party, or one that differs only in its tenant or only in its scope. */
  private Party near(Party party) {
    return random.nextBoolean()
        ? new Party(any(TOKENS), party.scope)
        : new Party(party.token, any(SCOPES));
  }

  private Party anyParty() {
    return new Party(any(TOKENS), any(SCOPES));
  }

  private Door anyDoor() {
    return any(List.of(Door.HTTP, Door.GRPC));
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
