package dev.oneflight.server.identity;

import dev.oneflight.server.common.Digest;
import dev.oneflight.server.config.Policy;
import dev.oneflight.server.config.Upstream;
import org.jspecify.annotations.Nullable;

/**
 * What a request is, under one partition, policy and config.
 *
 * @param exact covers what the fingerprint does, but the body byte for byte
 * @param model the body's "model", cut to 256 characters; empty if it has none
 * @param sampled whether it asks for variety: a temperature above 0 and no seed
 */
public record Identity(
    Digest fingerprint,
    Digest exact,
    Upstream upstream,
    String model,
    boolean stream,
    boolean sampled,
    boolean sideEffects) {

  /** Why the request is not shared, or null if it is. */
  public @Nullable Unshared unshared(Policy.Share policy, Policy.Share caller, boolean noStore) {
    if (noStore) {
      return Unshared.NO_STORE;
    }
    if (sideEffects) {
      return Unshared.SIDE_EFFECTS;
    }
    if (caller == Policy.Share.NEVER) {
      return Unshared.CALLER;
    }
    if (policy == Policy.Share.NEVER) {
      return Unshared.POLICY;
    }
    if (sampled && policy != Policy.Share.ALWAYS && caller != Policy.Share.ALWAYS) {
      return Unshared.SAMPLED;
    }
    return policy == Policy.Share.OBSERVE ? Unshared.OBSERVE : null;
  }
}
