package dev.oneflight.loadtest.sim;

import java.time.Duration;
import java.util.List;

/**
 * How the simulated provider answers one call. Start from {@link #ok} or {@link #status}.
 *
 * @param headers names and values in turn
 * @param delay from the request to the head of the reply
 * @param pace between tokens; a reply that is not streamed takes as long, and comes whole
 * @param padding characters added to each token, to make long answers
 * @param stamped whether each token carries the time at which it was sent: see {@link Tokens}
 * @param faultAfter how many tokens go out before the fault
 */
public record Reply(
    int status,
    List<String> headers,
    int tokens,
    Duration delay,
    Duration pace,
    int padding,
    boolean stamped,
    Fault fault,
    int faultAfter) {

  /** What goes wrong under status 200. A reply that is not streamed breaks in mid-body. */
  public enum Fault {
    NONE,
    /** The HTTP body ends properly, but the answer has no end. */
    CUT,
    /** The connection closes in the middle of the body. */
    CLOSE,
    /** The connection is reset. */
    RESET,
    /** Nothing more is sent, and the connection stays open. */
    STALL,
    /** The API's error event, or an error object for a body. */
    ERROR_EVENT
  }

  /** Five tokens, at once. It calls the request's first tool, until the request has its result. */
  public static Reply ok() {
    return status(200);
  }

  /** A finished answer with no text. */
  public static Reply empty() {
    return ok().tokens(0);
  }

  /** From 400 up, an error in the called API's shape. The headers are names and values in turn. */
  public static Reply status(int status, String... headers) {
    return new Reply(
        status, List.of(headers), 5, Duration.ZERO, Duration.ZERO, 0, false, Fault.NONE, 0);
  }

  public Reply headers(String... pairs) {
    return new Reply(
        status, List.of(pairs), tokens, delay, pace, padding, stamped, fault, faultAfter);
  }

  public Reply tokens(int count) {
    return new Reply(status, headers, count, delay, pace, padding, stamped, fault, faultAfter);
  }

  public Reply delay(Duration wait) {
    return new Reply(status, headers, tokens, wait, pace, padding, stamped, fault, faultAfter);
  }

  public Reply pace(Duration gap) {
    return new Reply(status, headers, tokens, delay, gap, padding, stamped, fault, faultAfter);
  }

  public Reply padding(int characters) {
    return new Reply(status, headers, tokens, delay, pace, characters, stamped, fault, faultAfter);
  }

  public Reply withSendTimes() {
    return new Reply(status, headers, tokens, delay, pace, padding, true, fault, faultAfter);
  }

  public Reply fault(Fault kind, int afterTokens) {
    return new Reply(status, headers, tokens, delay, pace, padding, stamped, kind, afterTokens);
  }
}
