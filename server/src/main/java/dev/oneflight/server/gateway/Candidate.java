package dev.oneflight.server.gateway;

import static java.util.Objects.requireNonNull;

import dev.oneflight.server.api.Apis;
import dev.oneflight.server.common.Header;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.config.Upstream;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.flight.FlightId;
import dev.oneflight.server.flight.Lane;
import dev.oneflight.server.flight.Manifest;
import dev.oneflight.server.gateway.Observer.Cause;
import dev.oneflight.server.identity.Forwarding;
import dev.oneflight.server.identity.Identity;
import dev.oneflight.server.identity.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The flight that a request offers to lead, and how it starts if it is chosen. */
final class Candidate {
  private static final Header JSON = new Header("content-type", "application/json");

  private final Gateway gateway;
  private final Trip trip;
  private final Request request;
  private final Identity identity;
  private final @Nullable Keyed keyed;
  private final Terms terms;
  private final Duration linger;
  private final @Nullable FlightId lost;

  private @Nullable FlightId id;

  Candidate(
      Gateway gateway,
      Trip trip,
      Request request,
      @Nullable Keyed keyed,
      Terms terms,
      Duration linger,
      @Nullable FlightId lost) {
    this.gateway = gateway;
    this.trip = trip;
    this.request = request;
    this.identity = requireNonNull(trip.identity());
    this.keyed = keyed;
    this.terms = terms;
    this.linger = linger;
    this.lost = lost;
  }

  /** Makes the flight. Call it on the trip's loop. */
  Flight propose(Lane lane) {
    Parts parts = gateway.parts();
    id = FlightId.random(lane, parts.random());
    Manifest manifest =
        new Manifest(
            id,
            requireNonNull(trip.partition()),
            identity.fingerprint(),
            request.api(),
            requireNonNull(trip.policy()).name(),
            identity.upstream().name(),
            identity.model(),
            keyed == null ? null : keyed.key().digest(),
            parts.clock().epochMillis());
    Flight flight = new Flight(manifest, parts.budget(), parts.clock());
    flight.replaces(lost);
    if (keyed != null) {
      flight.pin();
    }
    return flight;
  }

  boolean is(Flight flight) {
    return flight.id().equals(id);
  }

  /** Starts the flight. Call it on any thread. */
  void lead(Flight flight) {
    if (keyed == null) {
      start(flight);
    } else {
      keyed.bindFirst(flight, () -> start(flight));
    }
  }

  private void start(Flight flight) {
    try {
      Lead lead = new Lead(gateway, flight, outbound(), terms, trip.loop());
      trip.markLed();
      lead.start(linger, lost == null ? Cause.FIRST : Cause.TAKEOVER);
    } catch (RuntimeException e) {
      flight.fail(Refusal.failureOf(e));
    }
  }

  private Outbound outbound() {
    Upstream upstream = identity.upstream();
    List<Header> forwarded = new ArrayList<>(Forwarding.headers(request.headers(), upstream));
    forwarded.add(JSON);
    boolean anthropic = request.api().equals(Apis.MESSAGES);
    return new Outbound(
        upstream,
        "POST",
        request.api().path(),
        request.query(),
        identity.model(),
        identity.stream(),
        OutboundHeaders.of(trip, trip.caller(), upstream, forwarded, anthropic),
        request.body(),
        trip.caller().config().limits());
  }
}
