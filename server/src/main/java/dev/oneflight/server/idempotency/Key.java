package dev.oneflight.server.idempotency;

import dev.oneflight.server.common.Digest;
import dev.oneflight.server.common.Partition;

/** An idempotency key inside its partition. The caller's own text is not kept. */
public record Key(String tenant, Digest digest) {
  public static Key of(Partition partition, String text) {
    return new Key(
        partition.tenant(), Digest.of("key", partition.tenant(), partition.scope(), text));
  }
}
