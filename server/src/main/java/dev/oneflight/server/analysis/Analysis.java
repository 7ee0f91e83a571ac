package dev.oneflight.server.analysis;

import static dev.oneflight.server.analysis.ReportText.format;

import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.common.Units;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.Policy;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.function.LongConsumer;

/**
 * Predicts what sharing would save on a log of requests.
 *
 * @param ttls those to try, beside each policy's own
 * @param latency how long a provider call takes where the log does not say
 * @param span the time that a log with no times is taken to cover
 */
public record Analysis(
    Config config, Layout layout, List<Duration> ttls, Duration latency, Duration span) {
  private static final double NOT_WORTH_PERCENT = 2;
  private static final double WORTH_PERCENT = 10;

  /**
   * Reads JSON Lines, gzipped or not. Throws a {@link Refusal} if there is nothing to report on.
   *
   * @param progress told the number of lines so far, now and then
   */
  public Report run(InputStream log, LongConsumer progress) throws IOException {
    Traffic traffic = new LogReader(layout, policies(), config).read(log, progress);
    check(traffic);
    long[] times = times(traffic);
    Replay replay =
        new Replay(
            traffic,
            times,
            traffic.latencies.build().stream()
                .map(millis -> millis == Sighting.UNKNOWN ? latency.toMillis() : millis)
                .toArray());
    List<Report.PolicyResult> results =
        traffic.keys.stream().map(keys -> replay.result(keys, ttls)).toList();
    LongSummaryStatistics range = Arrays.stream(times).summaryStatistics();
    return new Report(
        traffic.size(),
        replay.totalTokens(),
        (range.getMax() - range.getMin()) / 1000.0,
        verdict(results),
        results,
        assumptions(traffic),
        traffic.unreadable());
  }

  /** The default policy, then the others that share. */
  private List<Policy> policies() {
    return config.policies().values().stream()
        .filter(
            policy ->
                isDefault(policy)
                    || policy.share() == Policy.Share.AUTO
                    || policy.share() == Policy.Share.ALWAYS)
        .sorted(Comparator.comparing(policy -> !isDefault(policy)))
        .toList();
  }

  private boolean isDefault(Policy policy) {
    return policy.name().equals(config.defaultPolicy());
  }

  private void check(Traffic traffic) {
    if (traffic.size() == 0) {
      throw Refusal.invalid(
          traffic.unreadable().stream()
              .findFirst()
              .map(
                  first ->
                      format(
                          "no request could be read. Line %d: %s. A log has one JSON object on"
                              + " each line; --body-field says where the request is in it",
                          first.firstLines().get(0), first.reason()))
              .orElse("the log is empty"));
    }
    layout
        .named()
        .forEach(
            (field, path) -> {
              if (field != Field.BODY && !traffic.present.contains(field)) {
                throw Refusal.invalid("no request in the log has a value at \"" + path + "\"");
              }
            });
  }

  private long[] times(Traffic traffic) {
    long[] times = traffic.times.build().toArray();
    long last = Arrays.stream(times).filter(time -> time != Sighting.UNKNOWN).findFirst().orElse(0);
    double gap = traffic.present.contains(Field.TIME) ? 0 : (double) span.toMillis() / times.length;
    for (int i = 0; i < times.length; i++) {
      if (times[i] == Sighting.UNKNOWN) {
        times[i] = last + Math.round(i * gap);
      } else {
        last = times[i];
      }
    }
    return times;
  }

  private List<String> assumptions(Traffic traffic) {
    List<String> notes = new ArrayList<>();
    int all = traffic.size();
    int timed = traffic.present.count(Field.TIME);
    if (traffic.cutShort) {
      notes.add("The gzip data ends too soon: only the lines before the cut are counted.");
    }
    lacking(
        notes,
        timed,
        all,
        "a time",
        timed == 0
            ? "they are spread evenly over " + ReportText.duration(span) + " (--time-field, --span)"
            : "each takes that of the line before it");
    lacking(
        notes,
        traffic.present.count(Field.TENANT),
        all,
        "a tenant",
        "they count as one tenant's (--tenant-field)");
    lacking(
        notes,
        traffic.present.count(Field.LATENCY),
        all,
        "a latency",
        "a provider call takes " + Units.format(latency) + " (--latency-field, --latency)");
    lacking(
        notes,
        traffic.withTokens,
        all,
        "a token count",
        format(
            "only the prompt is counted, at %d bytes a token (--tokens-field)",
            Sighting.BYTES_PER_TOKEN));
    return notes;
  }

  private static void lacking(List<String> notes, int having, int all, String what, String then) {
    if (having == 0) {
      notes.add(format("No request has %s, so %s.", what, then));
    } else if (having < all) {
      notes.add(format("%,d of the requests lack %s, so %s.", all - having, what, then));
    }
  }

  private static String verdict(List<Report.PolicyResult> results) {
    Report.PolicyResult first = results.get(0);
    Report.PolicyResult best = ReportText.best(results);
    String verdict = judgement(first) + ": " + saves(first) + ".";
    return judgement(best).equals(judgement(first))
        ? verdict
        : verdict + " " + judgement(best) + " where its rules are safe: " + saves(best) + ".";
  }

  private static String judgement(Report.PolicyResult result) {
    double percent = result.saved().callsPercent();
    if (percent < NOT_WORTH_PERCENT) {
      return "Not worth it";
    }
    return percent > WORTH_PERCENT ? "Worth it" : "Worth a trial";
  }

  private static String saves(Report.PolicyResult result) {
    return format(
        "policy %s saves %.1f%% of provider calls", result.name(), result.saved().callsPercent());
  }
}
