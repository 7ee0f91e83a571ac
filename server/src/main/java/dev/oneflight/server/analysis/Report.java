package dev.oneflight.server.analysis;

import java.util.List;
import java.util.Map;

/**
 * What sharing would save on a log. These records are also the JSON report, in snake case.
 *
 * @param policies the default one first
 * @param assumptions what the log did not say, and what was taken instead
 */
public record Report(
    int requests,
    long tokens,
    double spanSeconds,
    String verdict,
    List<PolicyResult> policies,
    List<String> assumptions,
    List<Unreadable> unreadable) {

  /**
   * The log under one policy.
   *
   * @param duplicates requests whose fingerprint came before, however long ago
   * @param unshared how many requests it would not share, by reason
   * @param saved at the policy's own TTL
   */
  public record PolicyResult(
      String name,
      int duplicates,
      double duplicatesPercent,
      Map<String, Long> unshared,
      Saving saved,
      List<Saving> byTtl,
      List<Group> largestGroups) {}

  /** What one TTL would save. */
  public record Saving(
      double ttlSeconds, int calls, double callsPercent, long tokens, double tokensPercent) {}

  /** Requests with one fingerprint. The line stands in for the prompt, which is never shown. */
  public record Group(int requests, int callsSaved, long firstLine, String model) {}

  /** Lines that were left out for one reason. */
  public record Unreadable(String reason, long count, List<Long> firstLines) {}
}
