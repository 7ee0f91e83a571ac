package dev.oneflight.server.flight;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.oneflight.server.common.Clock;
import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import java.time.Duration;
import java.util.Iterator;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * The coordinator of a node that knows no others, for good or during an outage. It always leads.
 */
public final class Solo implements Coordinator {
  private static final int MOST_OFFERS = 100_000;

  private final Marks marks;
  private final Clock clock;

  @GuardedBy("this")
  private final ListMultimap<Lane, Offer> offers = LinkedListMultimap.create();

  @GuardedBy("this")
  private long lastVersion;

  private record Offer(Flight flight, long untilNanos) {}

  public Solo(Marks marks, Clock clock) {
    this.marks = marks;
    this.clock = clock;
  }

  @Override
  public CompletableFuture<Flight> claim(Flight candidate, Duration maxAge) {
    return completedFuture(candidate);
  }

  @Override
  public CompletableFuture<Optional<Flight>> find(FlightId id) {
    return completedFuture(Optional.empty());
  }

  @Override
  public CompletableFuture<Optional<Flight>> current(Lane lane) {
    return completedFuture(Optional.empty());
  }

  @Override
  public CompletableFuture<Optional<Flight>> stale(Lane lane) {
    return completedFuture(Optional.empty());
  }

  @Override
  public synchronized void offer(Lane retries, Flight flight, Duration linger) {
    if (offers.size() < MOST_OFFERS) {
      offers.put(retries, new Offer(flight, clock.nanos() + linger.toNanos()));
    }
  }

  @Override
  public synchronized CompletableFuture<Optional<Flight>> take(Lane retries) {
    long now = clock.nanos();
    for (Iterator<Offer> each = offers.get(retries).iterator(); each.hasNext(); ) {
      Offer offer = each.next();
      each.remove();
      if (offer.untilNanos - now > 0 && offer.flight.failure() == null) {
        return completedFuture(Optional.of(offer.flight));
      }
    }
    return completedFuture(Optional.empty());
  }

  /** Drops the offers that nobody took in time. */
  public synchronized void expire() {
    long now = clock.nanos();
    offers.values().removeIf(offer -> offer.untilNanos - now <= 0);
  }

  @Override
  public CompletableFuture<Boolean> confirm(Flight flight) {
    return completedFuture(true);
  }

  @Override
  public synchronized CompletableFuture<Void> invalidate(Marks.Name name, Duration lifetime) {
    if (marks.all().size() >= Marks.LIMIT && !marks.all().containsKey(name)) {
      return failedFuture(
          new Refusal(Reason.OVERLOADED, Marks.LIMIT + " invalidations are already in force"));
    }
    long now = clock.epochMillis();
    lastVersion = Math.max(lastVersion + 1, now * 1000);
    marks.put(name, new Marks.Mark(lastVersion, now + lifetime.toMillis()));
    return completedFuture(null);
  }
}
