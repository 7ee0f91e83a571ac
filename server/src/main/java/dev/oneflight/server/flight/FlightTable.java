package dev.oneflight.server.flight;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.util.concurrent.Striped;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds a lane's flight: in the cache, on this node, on another node, or by starting it.
 * Thread-safe.
 *
 * <p>A lane is open from its first caller until its flight has ended and is in the cache. Opening
 * and closing take the lane's lock, so no caller can miss both the flight and its answer. Nothing
 * else runs under that lock. Only the caller that opens a lane asks the coordinator.
 *
 * <p>Every flight that comes out of a future here is held, and the receiver must release it.
 */
public final class FlightTable {
  public static final Duration ANY_AGE = Duration.ofNanos(Long.MAX_VALUE);

  private final Coordinator coordinator;
  private final AnswerCache cache;
  private final Striped<Lock> locks = Striped.lock(256);
  private final Map<Lane, CompletableFuture<Flight>> open = new ConcurrentHashMap<>();
  private final Map<FlightId, Flight> running = new ConcurrentHashMap<>();

  public FlightTable(Coordinator coordinator, AnswerCache cache) {
    this.coordinator = coordinator;
    this.cache = cache;
  }

  /** A fresh answer or failure on this node, not held. */
  public @Nullable Flight hit(Lane lane, Duration maxAge) {
    return cache.hit(lane, maxAge);
  }

  /**
   * Hit, join or lead. A joiner shares the opener's result, which may be older than its own {@code
   * maxAge}.
   *
   * @param candidate makes the flight to lead; called only if the lane was closed
   * @param lead starts that flight, on any thread; called only if this node leads
   */
  public CompletableFuture<Flight> board(
      Lane lane, Duration maxAge, Supplier<Flight> candidate, Consumer<Flight> lead) {
    CompletableFuture<Flight> opened = new CompletableFuture<>();
    CompletableFuture<Flight> found = findOrOpen(lane, maxAge, opened);
    CompletableFuture<Flight> held = found.thenApply(FlightTable::held);
    if (found == opened) {
      completedFuture(candidate)
          .thenCompose(make -> claim(make.get(), maxAge, lead))
          .whenComplete((flight, error) -> fill(lane, opened, flight, error));
    }
    return held;
  }

  /** Tracks a flight that no lane knows, for draining and the gauges. It is never cached. */
  public void track(Flight flight) {
    if (flight.ending() == null && running.putIfAbsent(flight.id(), flight) == null) {
      flight.onEnd(() -> running.remove(flight.id(), flight));
    }
  }

  public CompletableFuture<Optional<Flight>> find(FlightId id) {
    return orAsk(findHere(id), () -> coordinator.find(id));
  }

  /** A flight that this node has, not held. */
  public @Nullable Flight findHere(FlightId id) {
    Flight flight = running.get(id);
    return flight != null && !flight.isLost() ? flight : cache.find(id);
  }

  /** The lane's running flight or fresh answer. Never starts one. */
  public CompletableFuture<Optional<Flight>> current(Lane lane) {
    CompletableFuture<Flight> claimed = open.get(lane);
    if (claimed != null) {
      return claimed.thenApply(flight -> Optional.of(held(flight)));
    }
    Flight hit = cache.hit(lane, ANY_AGE);
    return orAsk(
        hit == null || hit.failure() != null ? null : hit, () -> coordinator.current(lane));
  }

  public CompletableFuture<Optional<Flight>> stale(Lane lane) {
    return orAsk(cache.stale(lane), () -> coordinator.stale(lane));
  }

  /** Takes a flight that was offered to retries. */
  public CompletableFuture<Optional<Flight>> take(Lane retries) {
    return orAsk(null, () -> coordinator.take(retries));
  }

  /** Drops a flight that has ended and must not be served. */
  public void evict(Flight flight) {
    close(flight);
    cache.remove(flight.id());
  }

  public void tidy(long cacheBytes) {
    cache.tidy(cacheBytes);
  }

  public List<Flight> running() {
    return List.copyOf(running.values());
  }

  public long cacheBytes() {
    return cache.bytes();
  }

  private CompletableFuture<Flight> findOrOpen(
      Lane lane, Duration maxAge, CompletableFuture<Flight> opened) {
    Lock lock = locks.get(lane);
    lock.lock();
    try {
      // The flight may have ended a moment ago, with its own thread still on the way to close it.
      closeIfEnded(lane);
      closeIfStalled(lane);
      Flight hit = cache.hit(lane, maxAge);
      return hit != null ? completedFuture(hit) : open.computeIfAbsent(lane, closed -> opened);
    } finally {
      lock.unlock();
    }
  }

  private CompletableFuture<Flight> claim(Flight mine, Duration maxAge, Consumer<Flight> lead) {
    return coordinator
        .claim(mine, maxAge)
        .thenApply(
            flight -> {
              // Held until every caller has its own hold, or the first to leave could end it.
              flight.hold();
              running.put(flight.id(), flight);
              if (flight == mine) {
                lead.accept(flight);
              }
              return flight;
            });
  }

  private void fill(
      Lane lane,
      CompletableFuture<Flight> opened,
      @Nullable Flight flight,
      @Nullable Throwable error) {
    if (flight == null) {
      open.remove(lane, opened);
      opened.completeExceptionally(error);
      return;
    }
    opened.complete(flight);
    flight.onEnd(() -> close(flight));
    flight.release();
  }

  private void close(Flight flight) {
    Lane lane = flight.id().lane();
    Lock lock = locks.get(lane);
    lock.lock();
    try {
      closeIfEnded(lane);
    } finally {
      lock.unlock();
    }
    running.remove(flight.id(), flight);
  }

  /** A stalled flight goes on for the readers that it has, in case it recovers. */
  private void closeIfStalled(Lane lane) {
    Flight flight = flightIn(lane);
    if (flight != null && flight.isStalled()) {
      open.remove(lane);
    }
  }

  private @Nullable Flight flightIn(Lane lane) {
    CompletableFuture<Flight> claimed = open.get(lane);
    return claimed == null ? null : claimed.getNow(null);
  }

  private void closeIfEnded(Lane lane) {
    Flight flight = flightIn(lane);
    if (flight != null && flight.ending() != null) {
      // A lost flight says nothing of its id: this node may only have stopped following it.
      if (!flight.isLost()) {
        cache.put(flight);
      }
      open.remove(lane);
    }
  }

  private CompletableFuture<Optional<Flight>> orAsk(
      @Nullable Flight here, Supplier<CompletableFuture<Optional<Flight>>> others) {
    return (here != null ? completedFuture(Optional.of(here)) : others.get())
        .thenApply(
            found -> {
              found.ifPresent(this::track);
              return found.map(FlightTable::held);
            });
  }

  private static Flight held(Flight flight) {
    flight.hold();
    return flight;
  }
}
