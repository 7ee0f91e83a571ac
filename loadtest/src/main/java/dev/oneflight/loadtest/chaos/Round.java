package dev.oneflight.loadtest.chaos;

import static dev.oneflight.loadtest.chaos.Guarantee.BOUNDED;
import static dev.oneflight.loadtest.chaos.Guarantee.FAITHFUL;

import dev.oneflight.loadtest.chaos.Findings.Violation;
import dev.oneflight.loadtest.rig.Scrape;
import java.io.PrintWriter;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One seed: its load, its faults, a wait for everything to settle, and the checks. */
record Round(int requests, int calls, double seconds, Timeline timeline, Findings findings) {
  private static final int MOST_STORIES = 5;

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
    return new Round(crowd.requests(), crowd.calls.size(), seconds, timeline, findings);
  }

  /** The faults in the order of their start. A pause starves its node, which is no news. */
  String faults() {
    return timeline.windows.stream()
        .filter(each -> each.fault() != Fault.STARVED || !isPause(each))
        .sorted(Comparator.comparingLong(Timeline.Window::from))
        .map(Story::tell)
        .collect(Collectors.joining(", "));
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

  private boolean isPause(Timeline.Window starved) {
    return timeline.windows.stream()
        .anyMatch(
            each ->
                each.fault() == Fault.PAUSE
                    && each.node() == starved.node()
                    && each.meets(starved.from(), starved.to()));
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
      boolean idle = Stage.await(() -> held(stage, node).isEmpty());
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
