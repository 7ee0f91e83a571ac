package dev.oneflight.server.gateway;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.oneflight.server.api.Apis;
import dev.oneflight.server.common.Failure;
import dev.oneflight.server.common.Header;
import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.Policy;
import dev.oneflight.server.config.Upstream;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.flight.Marks;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;

/** Everything between a door and a flight. Thread-safe. */
public final class Gateway implements Gauges {

  private static final int TENANT_MARKS = Marks.LIMIT / 20;

  private final Parts parts;
  private final Settler settler;
  private final LongAdder trips = new LongAdder();

  /** The longest that any config so far has let a flight run and then stand for its lane. */
  private final LongAccumulator longestLifeMillis = new LongAccumulator(Math::max, 0);

  /** How many marks each tenant has made on this node, counted afresh once they have expired. */
  private final Cache<String, AtomicLong> invalidations;

  private volatile boolean closing;

  public Gateway(Parts parts) {
    this.parts = parts;
    this.settler = new Settler(parts);
    this.invalidations =
        Caffeine.newBuilder()
            .ticker(parts.clock()::nanos)
            .maximumSize(Marks.LIMIT)
            .expireAfter(Expiry.creating((String tenant, AtomicLong count) -> markLifetime()))
            .build();
  }

  /** Opens a call, on the loop that it stays on. The door then begins it and serves it. */
  public Trip open(Door door, List<Header> headers, ScheduledExecutorService loop) {
    trips.increment();
    return new Trip(this, door, headers, loop);
  }

  /** Throws UNAUTHENTICATED. For calls that read no flight. */
  public Caller caller(List<Header> headers) {
    return Caller.of(parts.config().get(), headers);
  }

  /**
   * Past its share of the marks, all of a tenant's answers are invalidated, which takes only one.
   */
  public CompletableFuture<Void> invalidate(String tenant, Marks.Name name) {
    noteConfig();
    boolean within =
        invalidations.get(tenant, unused -> new AtomicLong()).incrementAndGet() <= TENANT_MARKS;
    return parts
        .coordinator()
        .invalidate(within ? name : Marks.Name.tenant(tenant), markLifetime());
  }

  /**
   * The provider call for a path that is no known API.
   *
   * @param headers the caller's, without its credential or those of one hop
   */
  public Outbound passThrough(
      Trip trip, String method, Target target, List<Header> headers, byte[] body) {
    Config config = trip.caller().config();
    String path = target.path();
    String model = Models.of(trip.headers(), body);
    boolean anthropic = Apis.spokenBy(trip.headers()).equals(Apis.MESSAGES);
    Upstream upstream = Models.upstreamFor(trip.caller(), model, anthropic);
    boolean listsModels =
        method.equals("GET") && (path.equals("/models") || path.startsWith("/models/"));
    if (upstream.apiKey() != null && !listsModels) {
      // Files, batches and stored responses belong to the key, which all tenants share.
      throw new Refusal(
          Reason.FORBIDDEN,
          "upstream '"
              + upstream.name()
              + "' has a key of its own, so only the known APIs and"
              + " the model list are forwarded");
    }
    OutboundHeaders.checkForLoop(trip.headers(), upstream);
    List<Header> all = OutboundHeaders.of(trip, trip.caller(), upstream, headers, anthropic);
    return new Outbound(
        upstream, method, path, target.query(), model, true, all, body, config.limits());
  }

  /** Frees what has expired. Call it about once a second. */
  public void tidy() {
    noteConfig();
    parts.table().tidy(parts.config().get().limits().cacheSize());
    parts.marks().expire();
  }

  /** Whether no call, flight or write is under way. */
  public boolean isIdle() {
    return trips.sum() == 0 && parts.table().running().isEmpty() && settler.isIdle();
  }

  /** Gives up the flights that are left, so that other nodes take them over at once. */
  public void close() {
    closing = true;
    for (Flight flight : parts.table().running()) {
      flight.fail(Failure.SHUTTING_DOWN);
    }
  }

  public Parts parts() {
    return parts;
  }

  @Override
  public List<Flight> flights() {
    return parts.table().running();
  }

  @Override
  public long readers() {
    return trips.sum();
  }

  @Override
  public long liveBytes() {
    return parts.budget().used();
  }

  @Override
  public long cacheBytes() {
    return parts.table().cacheBytes();
  }

  Settler settler() {
    return settler;
  }

  boolean isClosing() {
    return closing;
  }

  void ended() {
    trips.decrement();
  }

  private Duration markLifetime() {
    return Duration.ofMillis(longestLifeMillis.get());
  }

  private void noteConfig() {
    Config config = parts.config().get();
    for (Policy policy : config.policies().values()) {
      long served = (long) (policy.ttl().toMillis() * (1 + policy.ttlJitter()));
      // Twice, because new_leader can start a second call late in the first.
      long running = 2 * config.limits().providerCall().toMillis();
      longestLifeMillis.accumulate(running + served + policy.staleIfError().toMillis());
    }
  }
}
