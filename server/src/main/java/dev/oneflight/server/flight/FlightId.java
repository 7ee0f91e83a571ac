package dev.oneflight.server.flight;

import dev.oneflight.server.common.Digest;
import java.util.random.RandomGenerator;

/** A flight's lane, by which any node finds it, and 128 random bits that make it unguessable. */
public record FlightId(Lane lane, long high, long low) {
  public static FlightId random(Lane lane, RandomGenerator secure) {
    return new FlightId(lane, secure.nextLong(), secure.nextLong());
  }

  /** The inverse of {@link #hex}. Throws IllegalArgumentException for any other text. */
  public static FlightId fromHex(String hex) {
    Digest bits = Digest.fromHex(hex);
    return new FlightId(Lane.of(bits), bits.c(), bits.d());
  }

  public String hex() {
    return new Digest(lane.high(), lane.low(), high, low).hex();
  }

  @Override
  public String toString() {
    return hex();
  }
}
