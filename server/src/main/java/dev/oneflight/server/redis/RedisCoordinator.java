package dev.oneflight.server.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.oneflight.server.api.Apis;
import dev.oneflight.server.common.Clock;
import dev.oneflight.server.common.Failure;
import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.flight.Budget;
import dev.oneflight.server.flight.Coordinator;
import dev.oneflight.server.flight.Ending;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.flight.FlightId;
import dev.oneflight.server.flight.Lane;
import dev.oneflight.server.flight.Manifest;
import dev.oneflight.server.flight.Marks;
import dev.oneflight.server.idempotency.AnswerCodec;
import dev.oneflight.server.idempotency.UnreadableException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Coordinates nodes through Redis. Whatever Redis cannot answer, the solo coordinator does.
 *
 * <p>A flight that this node leads has a {@link Lease}, and one that it reads from another node has
 * a {@link Mirror}. They, and the maps here, are touched only on the {@link Loop}.
 */
public final class RedisCoordinator implements Coordinator, AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(50);
  private static final Duration START_PATIENCE = Duration.ofSeconds(10);
  private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(3);
  private static final int MOST_CLAIMS = 3;

  /** From the end of a flight: far longer than a key can take to settle on it. */
  private static final Duration REPLACED_MEMORY = Duration.ofMinutes(10);

  private final Redis redis;
  private final Coordinator solo;
  private final Loop loop = new Loop();
  private final Lanes lanes;
  private final Mirror.Parts parts;
  private final MarkSync marks;
  private final Subscription subscription;
  private final Future<?> ticks;
  private final AtomicLong leasesLost = new AtomicLong();
  private final Map<FlightId, Lease> leases = new HashMap<>();
  private final Map<FlightId, Mirror> mirrors = new HashMap<>();
  private final Map<Lane, CompletableFuture<Void>> offering = new HashMap<>();

  /** The flights that another node took over, and until when each is remembered. */
  private final Map<FlightId, Long> replaced = new HashMap<>();

  private boolean closed;

  /**
   * Returns once the marks are loaded or Redis is found to be down, so that the node's first
   * request cannot be served what was invalidated before it started.
   *
   * @param onOutage runs about once a second while this node cannot hear invalidations
   */
  public RedisCoordinator(
      Redis redis, Coordinator solo, Marks marks, Budget budget, Clock clock, Runnable onOutage) {
    this.redis = redis;
    this.solo = solo;
    AnswerCodec codec = new AnswerCodec(Apis::byName, budget, clock);
    lanes = new Lanes(redis, codec, clock);
    parts = new Mirror.Parts(lanes, loop, codec, budget, clock);
    this.marks = new MarkSync(redis, lanes, loop, marks, clock, onOutage);
    subscription =
        redis.subscribe(
            List.of(lanes.node, this.marks.channel), message -> loop.execute(() -> wake(message)));
    await(loop.submit(this.marks::vouch), START_PATIENCE);
    ticks = loop.every(TICK, this::tick);
  }

  /** How many flights of this node another node has taken over. */
  public long leasesLost() {
    return leasesLost.get();
  }

  @Override
  public CompletableFuture<Flight> claim(Flight candidate, Duration maxAge) {
    return loop.submit(() -> claim(candidate, maxAge, 1))
        .thenApply(
            flight -> {
              if (candidate.isPinned()) {
                flight.pin();
              }
              return flight;
            });
  }

  @Override
  public CompletableFuture<Optional<Flight>> find(FlightId id) {
    return loop.submit(
        () -> {
          Lease lease = leases.get(id);
          return lease != null
              ? completedFuture(Optional.of(lease.flight))
              : lanes.read(id, 0, false, false).thenComposeAsync(this::open, loop);
        });
  }

  @Override
  public CompletableFuture<Optional<Flight>> current(Lane lane) {
    return loop.submit(() -> vouched(() -> lanes.current(lane)).thenComposeAsync(this::open, loop));
  }

  @Override
  public CompletableFuture<Optional<Flight>> stale(Lane lane) {
    return loop.submit(() -> vouched(() -> lanes.stale(lane)).thenComposeAsync(this::open, loop))
        .thenApply(found -> found.filter(RedisCoordinator::canStandIn))
        .exceptionallyCompose(failure -> solo.stale(lane));
  }

  @Override
  public void offer(Lane retries, Flight flight, Duration linger) {
    loop.execute(
        () -> {
          CompletableFuture<Void> made =
              announce(flight)
                  .thenCompose(
                      known ->
                          known
                              ? lanes.offer(retries, flight.id(), linger)
                              : completedFuture(false))
                  .exceptionally(failure -> false)
                  .thenAccept(
                      shared -> {
                        if (!shared) {
                          solo.offer(retries, flight, linger);
                        }
                      });
          CompletableFuture<Void> all = offering.merge(retries, made, CompletableFuture::allOf);
          all.thenRunAsync(() -> offering.remove(retries, all), loop);
        });
  }

  // A retry can be quicker than this node's own offer, so it waits for that.
  @Override
  public CompletableFuture<Optional<Flight>> take(Lane retries) {
    return loop.submit(() -> offering.getOrDefault(retries, completedFuture(null)))
        .thenCompose(offered -> solo.take(retries))
        .thenCompose(own -> own.isPresent() ? completedFuture(own) : takeShared(retries));
  }

  @Override
  public CompletableFuture<Boolean> confirm(Flight flight) {
    return loop.submit(
        () -> {
          Lease lease = leases.get(flight.id());
          return lease != null
              ? lease.confirmed
              : completedFuture(!replaced.containsKey(flight.id()));
        });
  }

  @Override
  public CompletableFuture<Void> invalidate(Marks.Name name, Duration lifetime) {
    return solo.invalidate(name, lifetime)
        .thenComposeAsync(done -> marks.invalidate(name, lifetime), loop);
  }

  /** Ends the flights that still run, and waits a little for Redis to have every ending. */
  @Override
  public void close() {
    await(loop.submit(this::releaseAll), CLOSE_PATIENCE);
    ticks.cancel(false);
    subscription.close();
  }

  private CompletableFuture<Flight> claim(Flight candidate, Duration maxAge, int attempt) {
    if (closed) {
      return solo.claim(candidate, maxAge);
    }
    Lease.Claim ifUnanswered = redis.isUp() ? Lease.Claim.UNANSWERED : Lease.Claim.NOT_MADE;
    return vouched(() -> lanes.claim(candidate, maxAge))
        .handleAsync(
            (view, failure) ->
                failure == null
                    ? claimed(view, candidate, maxAge, attempt)
                    : alone(candidate, maxAge, ifUnanswered),
            loop)
        .thenCompose(flight -> flight);
  }

  private CompletableFuture<Flight> claimed(
      View view, Flight candidate, Duration maxAge, int attempt) {
    if (view.state() == View.State.LEAD) {
      return completedFuture(lead(candidate, Lease.Claim.WON).flight);
    }
    Manifest manifest = manifestOf(view).orElse(null);
    if (manifest == null || attempt > MOST_CLAIMS) {
      return alone(candidate, maxAge, Lease.Claim.NOT_MADE);
    }
    Lease own = leases.get(manifest.id());
    if (own != null && view.state() == View.State.RUNNING && own.flight.ending() != null) {
      // The claim overtook this node's own ending. The caller came after it, and must not join.
      return own.confirmed.thenComposeAsync(stands -> claim(candidate, maxAge, attempt + 1), loop);
    }
    return open(manifest, view);
  }

  /** Leads without a lease. The flight gets its record as soon as Redis answers. */
  private CompletableFuture<Flight> alone(Flight candidate, Duration maxAge, Lease.Claim claim) {
    return solo.claim(candidate, maxAge)
        .thenApplyAsync(
            flight -> {
              if (flight.equals(candidate)) {
                lead(candidate, claim).announce();
              }
              return flight;
            },
            loop);
  }

  private Lease lead(Flight flight, Lease.Claim claim) {
    Lease lease = new Lease(flight, claim, lanes, loop);
    leases.put(flight.id(), lease);
    lease.done.thenAccept(
        stands -> {
          leases.remove(flight.id(), lease);
          if (!stands) {
            noteReplaced(flight);
          }
        });
    return lease;
  }

  private void noteReplaced(Flight flight) {
    if (replaced.put(flight.id(), Long.MAX_VALUE) == null) {
      leasesLost.incrementAndGet();
    }
    Runnable expire = () -> replaced.put(flight.id(), Loop.now() + REPLACED_MEMORY.toMillis());
    flight.onEnd(() -> loop.execute(expire));
  }

  private CompletableFuture<Boolean> announce(Flight flight) {
    if (mirrors.containsKey(flight.id())) {
      return completedFuture(true);
    }
    Lease lease = leases.get(flight.id());
    return (lease != null ? lease : lead(flight, Lease.Claim.NOT_MADE)).announce();
  }

  private CompletableFuture<Optional<Flight>> takeShared(Lane retries) {
    return lanes
        .take(retries)
        .thenCompose(id -> id.map(this::find).orElse(completedFuture(Optional.empty())))
        .exceptionally(failure -> Optional.empty());
  }

  /** Looks in a lane, unless this node may have missed a mark that leads elsewhere. */
  private CompletableFuture<View> vouched(Supplier<CompletableFuture<View>> look) {
    return marks
        .vouch()
        .thenCompose(
            sound ->
                sound
                    ? look.get()
                    : CompletableFuture.failedFuture(
                        new Refusal(Reason.STORE_UNAVAILABLE, Redis.UNREACHABLE)));
  }

  private CompletableFuture<Optional<Flight>> open(View view) {
    return manifestOf(view)
        .map(manifest -> open(manifest, view).thenApply(Optional::of))
        .orElse(completedFuture(Optional.empty()));
  }

  private CompletableFuture<Flight> open(Manifest manifest, View view) {
    FlightId id = manifest.id();
    Lease own = leases.get(id);
    if (own != null) {
      return completedFuture(own.flight);
    }
    Mirror known = mirrors.get(id);
    if (known != null && known.flight.ending() == null) {
      return known.catchUp(view);
    }
    Mirror mirror = new Mirror(new Flight(manifest, parts.budget(), parts.clock()), parts);
    mirrors.put(id, mirror);
    mirror.flight.onEnd(() -> loop.execute(() -> mirrors.remove(id, mirror)));
    return mirror.catchUp(view);
  }

  /** Empty if there is no flight, or one that this node cannot read. */
  private Optional<Manifest> manifestOf(View view) {
    try {
      return Optional.ofNullable(view.manifest()).map(parts.codec()::decodeManifest);
    } catch (UnreadableException e) {
      return Optional.empty();
    }
  }

  private void wake(String message) {
    if (message.isEmpty()) {
      marks.wake();
      return;
    }
    FlightId id = FlightId.fromHex(message);
    Optional.ofNullable(leases.get(id)).ifPresent(Lease::wake);
    Optional.ofNullable(mirrors.get(id)).ifPresent(Mirror::read);
  }

  private void tick() {
    long now = Loop.now();
    marks.tick(now);
    replaced.values().removeIf(until -> until <= now);
    List.copyOf(leases.values()).forEach(lease -> lease.tick(now));
    mirrors.values().forEach(mirror -> mirror.tick(now));
  }

  private CompletableFuture<Void> releaseAll() {
    closed = true;

    for (Mirror mirror : mirrors.values()) {
      if (mirror.flight.fail(Failure.SHUTTING_DOWN)) {
        mirror.cancel();
      }
    }
    List<Lease> left = List.copyOf(leases.values());
    left.forEach(lease -> lease.flight.fail(Failure.SHUTTING_DOWN));
    return CompletableFuture.allOf(
        left.stream().map(lease -> lease.confirmed).toArray(CompletableFuture[]::new));
  }

  private static boolean canStandIn(Flight flight) {
    Ending ending = flight.ending();
    return ending != null && ending.outcome().cacheable();
  }

  private static void await(CompletableFuture<?> work, Duration patience) {
    work.orTimeout(patience.toMillis(), TimeUnit.MILLISECONDS).exceptionally(late -> null).join();
  }
}
