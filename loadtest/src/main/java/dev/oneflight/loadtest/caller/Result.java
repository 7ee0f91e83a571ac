package dev.oneflight.loadtest.caller;

import java.time.Duration;

/**
 * How a request ended, as its caller sees it.
 *
 * @param reason the node's reason, such as "OVERLOADED"; else the HTTP status or the gRPC code
 * @param detail the error's body or message
 * @param retryAfter the hint that came with an error; zero if none did
 */
public record Result(Kind kind, String reason, String detail, Duration retryAfter) {
  public static final Result SUCCESS = new Result(Kind.SUCCESS, "", "", Duration.ZERO);

  /** The ways in which a request can end. */
  public enum Kind {
    SUCCESS,
    /** The node reported a failure. */
    ERROR,
    /** The connection could not be made, or broke. */
    BROKEN,
    /** The caller hung up on purpose. */
    LEFT,
    /** The caller ran out of patience. */
    HUNG
  }

  public static Result of(Kind kind, String detail) {
    return new Result(kind, kind.name(), detail, Duration.ZERO);
  }

  public boolean ok() {
    return kind == Kind.SUCCESS;
  }
}
