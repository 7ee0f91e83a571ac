package dev.oneflight.server.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.github.benmanes.caffeine.cache.Caffeine;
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
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Coordinates nodes through Redis. Whatever Redis cannot answer, the solo coordinator does.
 *
 * <p>A flight that this node leads has a {@link Lead}, and one that it reads from another node has
 * a {@link Mirror}. They, and the maps here, are touched only on the {@link Loop}.
 */
public final class RedisCoordinator implements Coordinator, AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(50);
  private static final Duration START_PATIENCE = Duration.ofSeconds(10);
  private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(3);
  private static final int MOST_CLAIMS = 3;

  /** Far longer than a key can take to settle on a flight that has left the cache. */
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
  private final Map<FlightId, Lead> leads = new HashMap<>();
  private final Map<FlightId, Mirror> mirrors = new HashMap<>();
  private final Map<Lane, CompletableFuture<Void>> offering = new HashMap<>();
  private final Set<FlightId> replaced;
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
    this.replaced =
        Collections.newSetFromMap(
            Caffeine.newBuilder()
                .ticker(clock::nanos)
                .executor(Runnable::run)
                .expireAfterWrite(REPLACED_MEMORY)
                .<FlightId, Boolean>build()
                .asMap());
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
          Lead lead = leads.get(id);
          return lead != null
              ? completedFuture(Optional.of(lead.flight))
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
          Lead lead = leads.get(flight.id());
          return lead != null ? lead.confirmed : completedFuture(!replaced.contains(flight.id()));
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
    Lead.Claim ifUnanswered = redis.isUp() ? Lead.Claim.UNANSWERED : Lead.Claim.NOT_MADE;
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
      return completedFuture(lead(candidate, Lead.Claim.WON).flight);
    }
    Manifest manifest = manifestOf(view).orElse(null);
    if (manifest == null || attempt > MOST_CLAIMS) {
      return alone(candidate, maxAge, Lead.Claim.NOT_MADE);
    }
    Lead own = leads.get(manifest.id());
    if (own != null && view.state() == View.State.RUNNING && own.flight.ending() != null) {
      // The claim overtook this node's own ending. The caller came after it, and must not join.
      return own.confirmed.thenComposeAsync(stands -> claim(candidate, maxAge, attempt + 1), loop);
    }
    return open(manifest, view);
  }

  /** Leads without a lease. The flight gets its record as soon as Redis answers. */
  private CompletableFuture<Flight> alone(Flight candidate, Duration maxAge, Lead.Claim claim) {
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

  private Lead lead(Flight flight, Lead.Claim claim) {
    Lead lead = new Lead(flight, claim, lanes, loop);
    leads.put(flight.id(), lead);
    lead.done.thenAccept(
        stands -> {
          leads.remove(flight.id(), lead);
          if (!stands && replaced.add(flight.id())) {
            leasesLost.incrementAndGet();
          }
        });
    return lead;
  }

  private CompletableFuture<Boolean> announce(Flight flight) {
    if (mirrors.containsKey(flight.id())) {
      return completedFuture(true);
    }
    Lead lead = leads.get(flight.id());
    return (lead != null ? lead : lead(flight, Lead.Claim.NOT_MADE)).announce();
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
    Lead own = leads.get(id);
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
    Optional.ofNullable(leads.get(id)).ifPresent(Lead::wake);
    Optional.ofNullable(mirrors.get(id)).ifPresent(Mirror::read);
  }

  private void tick() {
    long now = Loop.now();
    marks.tick(now);
    List.copyOf(leads.values()).forEach(lead -> lead.tick(now));
    mirrors.values().forEach(mirror -> mirror.tick(now));
  }

  private CompletableFuture<Void> releaseAll() {
    closed = true;

    for (Mirror mirror : mirrors.values()) {
      if (mirror.flight.fail(Failure.SHUTTING_DOWN)) {
        mirror.cancel();
      }
    }
    List<Lead> left = List.copyOf(leads.values());
    left.forEach(lead -> lead.flight.fail(Failure.SHUTTING_DOWN));
    return CompletableFuture.allOf(
        left.stream().map(lead -> lead.confirmed).toArray(CompletableFuture[]::new));
  }

  private static boolean canStandIn(Flight flight) {
    Ending ending = flight.ending();
    return ending != null && ending.outcome().cacheable();
  }

  private static void await(CompletableFuture<?> work, Duration patience) {
    work.orTimeout(patience.toMillis(), TimeUnit.MILLISECONDS).exceptionally(late -> null).join();
  }
}
