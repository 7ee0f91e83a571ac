package dev.oneflight.server.observe;

import dev.oneflight.server.api.Outcome;
import dev.oneflight.server.common.Failure;
import org.jspecify.annotations.Nullable;

/** The "outcome" label: how a request or a provider call ended. */
enum Result {
  ANSWERED,
  FAILED,
  /** The caller hung up, or Oneflight stopped the provider call. */
  CANCELLED;

  static Result ofRequest(@Nullable Failure failure, boolean left) {
    return failure != null ? FAILED : left ? CANCELLED : ANSWERED;
  }

  static Result ofCall(@Nullable Outcome outcome) {
    return outcome == null ? CANCELLED : outcome.failure() == null ? ANSWERED : FAILED;
  }
}
