package dev.oneflight.loadtest.chaos;

import static dev.oneflight.loadtest.chaos.Guarantee.BOUNDED;
import static dev.oneflight.loadtest.chaos.Guarantee.FAITHFUL;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.oneflight.loadtest.chaos.Findings.Violation;
import dev.oneflight.loadtest.rig.Scrape;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One seed: its load, its faults, a wait for everything to settle, and the checks. */
record Round(
    int requests, int calls, long start, double seconds, Timeline timeline, Findings findings) {
  private static final int MOST_STORIES = 5;

  /** A node keeps an answer for a minute while it cannot store it for a key. */
  private static final Duration IDLE_PATIENCE = Duration.ofSeconds(75);

  static Round play(Stage stage, int seed, Crowd.Load load, boolean withFaults) {
    stage.warmUpOnce();
    long start = System.nanoTime();
    stage.timeline.windows.removeIf(each -> each.to() < start);
    SplittableRandom random = new SplittableRandom(seed);
    Crowd crowd = new Crowd(stage, load, random.split());
    Nemesis nemesis = new Nemesis(stage, crowd.allStarted);
    if (withFaults) {
      nemesis.run(seed, random);
    }
    crowd.allLeft.join();

    Findings findings = new Findings();
    findings.check(
        BOUNDED, nemesis.complaints.isEmpty(), null, () -> String.join("; ", nemesis.complaints));
    checkSettled(stage, crowd, findings);
    findings.check(
        FAITHFUL,
        crowd.strays.isEmpty(),
        null,
        () -> "no caller sent the bodies of calls " + crowd.strays);
    Timeline timeline = new Timeline();
    timeline.windows.addAll(stage.timeline.windows);
    for (Topic topic : crowd.topics) {
      new AnswerChecks(crowd.calls, findings).check(topic);
      new CallChecks(timeline, findings).check(topic);
      new EndingChecks(timeline, findings).check(topic);
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    return new Round(crowd.requests(), crowd.calls.size(), start, seconds, timeline, findings);
  }

  /** The scheduled faults in the order of their start, and the time that was lost to starvation. */
  String faults() {
    RangeSet<Long> starved = TreeRangeSet.create();
    windows(Fault.STARVED).forEach(starved::add);
    // A paused node looks starved, which is no news.
    windows(Fault.PAUSE).forEach(starved::remove);
    long nanos =
        starved.asRanges().stream()
            .mapToLong(each -> each.upperEndpoint() - each.lowerEndpoint())
            .sum();
    return timeline.windows.stream()
            .filter(each -> each.fault() != Fault.STARVED && each.from() > start)
            .sorted(Comparator.comparingLong(Timeline.Window::from))
            .map(Story::tell)
            .collect(Collectors.joining(", "))
        + "; starved for %.0f s".formatted(nanos / 1e9);
  }

  /** Prints one history for each kind of violation, up to a few. */
  void printViolations(PrintWriter out) {
    Set<String> kinds = new HashSet<>();
    for (Violation violation : findings.violations) {
      if (kinds.add(violation.what().replaceAll("\\d+", "")) && kinds.size() <= MOST_STORIES) {
        out.printf("  BROKEN %s: %s%n", violation.guarantee().title, violation.what());
        if (violation.topic() != null) {
          new Story(violation.topic(), timeline)
              .lines()
              .forEach(line -> out.println("    " + line));
        }
      }
    }
  }

  private Stream<Range<Long>> windows(Fault fault) {
    return timeline.windows.stream()
        .filter(each -> each.fault() == fault)
        .map(each -> Range.closed(each.from(), each.to()));
  }

  /** With every caller gone, nothing may be left open at the provider or held in a node. */
  private static void checkSettled(Stage stage, Crowd crowd, Findings findings) {
    Stage.await(() -> stage.deployment.provider().openCalls() == 0);
    for (ProviderCall call : crowd.calls.values()) {
      findings.check(
          BOUNDED,
          call.how() != null,
          call.leader.customer.topic,
          () -> "call " + call.number + " was left open");
    }
    for (int i = 0; i < Stage.NODES; i++) {
      int node = i;
      boolean idle = Stage.await(IDLE_PATIENCE, () -> held(stage, node).isEmpty());
      findings.check(
          BOUNDED, idle, null, () -> "node " + node + " is not idle: " + held(stage, node));
    }
  }

  private static List<String> held(Stage stage, int node) {
    Scrape scrape = Scrape.of(stage.node(node));
    return Stream.of("oneflight_flights ", "oneflight_readers ", "oneflight_live_bytes ")
        .filter(gauge -> scrape.value(gauge) != 0)
        .map(gauge -> gauge + scrape.value(gauge))
        .toList();
  }
}
