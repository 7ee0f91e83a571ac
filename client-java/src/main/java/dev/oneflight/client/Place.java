package dev.oneflight.client;

import dev.oneflight.v1.Resume;
import dev.oneflight.v1.WatchRequest;
import dev.oneflight.v1.WatchResponse;

/** How far a watch has got, and so what its next try asks for. Not thread-safe. */
final class Place {
  private final WatchRequest first;

  /** The flight to resume, or empty to send the first request. */
  private String flightId = "";

  private long offset;
  private boolean hasOutput;

  Place(WatchRequest first) {
    this.first = first;
  }

  WatchRequest request() {
    if (!hasFlight()) {
      return first;
    }
    String key =
        first.hasRequest()
            ? first.getRequest().getIdempotencyKey()
            : first.getResume().getIdempotencyKey();
    return WatchRequest.newBuilder()
        .setResume(
            Resume.newBuilder().setFlightId(flightId).setOffset(offset).setIdempotencyKey(key))
        .setScope(first.hasRequest() ? first.getRequest().getScope() : first.getScope())
        .setRaw(first.getRaw() || first.getRequest().hasRaw())
        .build();
  }

  /** Moves past an event, and says whether it is news to the caller. */
  boolean advance(WatchResponse event) {
    return switch (event.getEventCase()) {
      case ATTACHED -> attach(event);
      case HEARTBEAT -> false;
      case DELTA, RAW, DONE, EVENT_NOT_SET -> {
        offset = event.getOffset();
        hasOutput = true;
        yield true;
      }
    };
  }

  private boolean attach(WatchResponse event) {
    if (event.getAttached().getId().equals(flightId)) {
      return false;
    }
    flightId = event.getAttached().getId();
    offset = first.hasResume() ? first.getResume().getOffset() : event.getOffset();
    return true;
  }

  boolean hasFlight() {
    return !flightId.isEmpty();
  }

  /** Whether another flight could stand in, with no text of two provider calls spliced. */
  boolean canStartOver() {
    return first.hasRequest() && !hasOutput;
  }

  void startOver() {
    flightId = "";
  }
}
