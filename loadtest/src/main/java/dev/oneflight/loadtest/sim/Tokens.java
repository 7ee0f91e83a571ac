package dev.oneflight.loadtest.sim;

/**
 * The simulated provider's text. Token 2 of call 17 is {@code "c17.2 "}, so that a splice, a gap or
 * a merged sample shows. With send times it is {@code "c17.2@NANOS "}, by {@link System#nanoTime},
 * which all processes of one machine share. Padding is underscores before the space.
 */
public final class Tokens {
  private Tokens() {}

  public static String token(long call, int index) {
    return "c" + call + "." + index + " ";
  }

  /** The whole text of a call that has no send times and no padding. */
  public static String text(long call, int tokens) {
    return text(call, Reply.ok().tokens(tokens));
  }

  /** The whole text of a call that has no send times. */
  public static String text(long call, Reply reply) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < reply.tokens(); i++) {
      text.append(token(call, i, reply));
    }
    return text.toString();
  }

  static String token(long call, int index, Reply reply) {
    if (!reply.stamped() && reply.padding() == 0) {
      return token(call, index);
    }
    String stamp = reply.stamped() ? "@" + System.nanoTime() : "";
    return "c" + call + "." + index + stamp + "_".repeat(reply.padding()) + " ";
  }
}
