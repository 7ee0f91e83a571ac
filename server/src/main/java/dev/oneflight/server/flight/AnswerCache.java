package dev.oneflight.server.flight;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.Policy.Eviction;
import dev.oneflight.server.common.Clock;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Flights that have ended, within one byte budget. A lane's newest answer is kept under the lane,
 * and its newest failure beside it; any other flight is kept under its id, for resuming. So each
 * flight is stored once. Thread-safe, if calls of {@link #put} for one lane take turns.
 */
final class AnswerCache {
  /** What a flight, its manifest and its headers weigh beside the log. */
  private static final int FLIGHT_BYTES = 1536;

  /** With a share of what a door keeps of it. */
  private static final int CHUNK_BYTES = 160;

  /** Room is made for this fraction of the budget at a time. */
  private static final int SLACK = 256;

  private final Clock clock;
  private final Cache<Object, Flight> flights;
  private final Eviction<Object, Flight> eviction;

  private record Failed(Lane lane) {}

  AnswerCache(long budget, Clock clock) {
    this.clock = clock;
    this.flights =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .ticker(clock::nanos)
            .maximumWeight(budget)
            .weigher((Object key, Flight flight) -> weight(flight.log()))
            .expireAfter(Expiry.writing((Object key, Flight flight) -> timeLeft(flight)))
            .build();
    this.eviction = flights.policy().eviction().orElseThrow();
  }

  void put(Flight flight) {
    Ending ending = endingOf(flight);
    Lane lane = flight.id().lane();
    Object key = ending.succeeded() ? lane : new Failed(lane);
    boolean standsForLane = !ending.ttl().isZero() || ending.isUsable(ending.nanos());
    makeRoom(weight(flight.log()));
    Flight displaced = flights.asMap().put(standsForLane ? key : flight.id(), flight);
    if (displaced != null && !displaced.id().equals(flight.id())) {
      flights.put(displaced.id(), displaced);
    }
  }

  /** The lane's fresh answer if it is young enough, or else its fresh failure. */
  @Nullable Flight hit(Lane lane, Duration maxAge) {
    Flight answer = flights.getIfPresent(lane);
    if (answer != null) {
      long now = clock.nanos();
      Ending ending = endingOf(answer);
      if (ending.isFresh(now) && now - ending.nanos() < maxAge.toNanos()) {
        return answer;
      }
    }
    Flight failed = flights.getIfPresent(new Failed(lane));
    return failed != null && endingOf(failed).isFresh(clock.nanos()) ? failed : null;
  }

  @Nullable Flight stale(Lane lane) {
    Flight answer = flights.getIfPresent(lane);
    return answer != null && endingOf(answer).isUsable(clock.nanos()) ? answer : null;
  }

  @Nullable Flight find(FlightId id) {
    for (Object key : keysOf(id)) {
      Flight flight = flights.getIfPresent(key);
      if (flight != null && flight.id().equals(id)) {
        return flight;
      }
    }
    return null;
  }

  void remove(Flight flight) {
    for (Object key : keysOf(flight.id())) {
      flights.asMap().remove(key, flight);
    }
  }

  /** Ends all hits. The flights can still be resumed. */
  void forgetLanes() {
    flights
        .asMap()
        .forEach(
            (key, flight) -> {
              if (!(key instanceof FlightId) && flights.asMap().remove(key, flight)) {
                flights.put(flight.id(), flight);
              }
            });
  }

  /** Frees what has expired, which an idle cache would not, and takes up a changed budget. */
  void tidy(long budget) {
    eviction.setMaximum(budget);
    flights.cleanUp();
  }

  long bytes() {
    return eviction.weightedSize().orElseThrow();
  }

  /**
   * Evicts what would expire soonest, a little more than is needed. Left to itself, a full Caffeine
   * turns a new entry away unless it is more popular than an old one, and a retry is of the newest.
   */
  private void makeRoom(int needed) {
    long budget = eviction.getMaximum();
    long excess = bytes() + needed - budget;
    if (excess > 0 && needed <= budget) {
      long[] wanted = {excess + budget / SLACK};
      flights.invalidateAll(
          flights
              .policy()
              .expireVariably()
              .orElseThrow()
              .oldest(
                  entries ->
                      entries
                          .takeWhile(entry -> (wanted[0] -= entry.weight()) + entry.weight() > 0)
                          .map(Map.Entry::getKey)
                          .toList()));
    }
  }

  private Duration timeLeft(Flight flight) {
    Ending ending = endingOf(flight);
    return ending.retention().minusNanos(clock.nanos() - ending.nanos());
  }

  private static Object[] keysOf(FlightId id) {
    return new Object[] {id.lane(), id, new Failed(id.lane())};
  }

  private static int weight(Log log) {
    long bytes = FLIGHT_BYTES + (long) log.size() + (long) log.count() * CHUNK_BYTES;
    return (int) Math.min(bytes, Integer.MAX_VALUE);
  }

  private static Ending endingOf(Flight flight) {
    return requireNonNull(flight.ending());
  }
}
