package dev.oneflight.server.gateway;

import dev.oneflight.server.common.Failure;
import dev.oneflight.server.flight.Flight;

/** How a call gets its flight, and another if that one lets it down before any output. */
interface Route {
  /**
   * The flight failed with nothing written. Returns true if the route has taken the call off it,
   * and will seat or fail the call itself.
   */
  boolean replace(Failure failure);

  /** The caller hung up with nothing written. Its flight is still held. */
  default void left(Flight flight) {}

  /** The call has output or is over, so the route has no more to do. */
  default void close() {}
}
