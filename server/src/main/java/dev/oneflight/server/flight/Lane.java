package dev.oneflight.server.flight;

import dev.oneflight.server.common.Digest;
import java.util.HexFormat;

/**
 * Where the flights of one fingerprint follow each other: at most one runs in a lane at a time. An
 * invalidation moves a fingerprint to a new lane, and an unshared request has a lane of its own.
 */
public record Lane(long high, long low) {
  public static Lane of(Digest digest) {
    return new Lane(digest.a(), digest.b());
  }

  public String hex() {
    return HexFormat.of().toHexDigits(high) + HexFormat.of().toHexDigits(low);
  }
}
