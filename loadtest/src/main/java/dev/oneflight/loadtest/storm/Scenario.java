package dev.oneflight.loadtest.storm;

import dev.oneflight.server.common.Units;
import java.time.Duration;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** The storms of a check before a launch, and the provider calls that each may make. */
enum Scenario {
  BURST("identical requests"),
  FAILING("identical requests, which retry when the provider fails once,"),
  EXPIRY("requests for one answer, which expires meanwhile,"),
  SKEW("requests from many tenants, a few of them hot,");

  static final int TENANTS = 20;
  private static final int QUESTIONS = 5;

  /** No provider answers sooner, which bounds the calls when nothing is cached. */
  private static final Duration QUICKEST_ANSWER = Duration.ofMillis(100);

  private final String what;

  Scenario(String what) {
    this.what = what;
  }

  String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  String describe(int requests, Duration ttl) {
    return "%s: %,d %s in %s".formatted(label(), requests, what, Units.format(span(ttl)));
  }

  Duration span(Duration ttl) {
    return switch (this) {
      case BURST, FAILING -> Duration.ofSeconds(1);
      // Long enough to outlast the first answer, its TTL and the jitter on that.
      case EXPIRY -> Duration.ofSeconds(ttl.toSeconds() * 5 / 4 + 4);
      case SKEW -> Duration.ofSeconds(3);
    };
  }

  /** Which question each request asks. The remainder by {@link #TENANTS} is its tenant. */
  int[] questions(int requests) {
    SplittableRandom random = new SplittableRandom(1);
    int kinds = this == SKEW ? TENANTS * QUESTIONS : 1;
    // Even in the logarithm, so that a question's share is the inverse of its rank.
    return random.doubles(requests).mapToInt(x -> (int) Math.pow(kinds + 1, x) - 1).toArray();
  }

  long fewestCalls(int requests) {
    return this == FAILING || this == EXPIRY ? 2 : distinct(requests);
  }

  long mostCalls(int requests, Duration elapsed, Duration ttl) {
    long lifetimes = 1 + elapsed.dividedBy(ttl.plus(QUICKEST_ANSWER));
    return distinct(requests) * lifetimes + (this == FAILING ? 1 : 0);
  }

  private long distinct(int requests) {
    return IntStream.of(questions(requests)).distinct().count();
  }
}
