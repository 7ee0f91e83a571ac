package dev.oneflight.loadtest.storm;

import static com.google.common.util.concurrent.Uninterruptibles.sleepUninterruptibly;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.oneflight.loadtest.caller.Ask;
import dev.oneflight.loadtest.rig.Deployment;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.ObjIntConsumer;

/**
 * Varied storms over a steady drizzle, so that every part of the dashboard has something to show.
 */
final class Weather {
  static final String CONFIG =
      """
      prices:
        "sim-large": {input: 3.00, output: 15.00}
        "sim*": {input: 0.25, output: 1.25}
      """;

  private static final String CONTEXT = "You are the bank's support assistant. ".repeat(100);
  private static final String FLAKY = "sim-flaky";
  private static final Duration SPAN = ofSeconds(4);

  private record Storm(String name, int requests, ObjIntConsumer<Ask> shape) {
    Ask ask(String topic, int index) {
      Ask ask = Weather.ask("sim-large", topic);
      shape.accept(ask, index);
      return ask;
    }
  }

  private static final List<Storm> STORMS =
      List.of(
          new Storm("an outage, and everyone asks the same", 600, (ask, i) -> {}),
          new Storm(
              "a help page's top questions",
              400,
              (ask, i) -> {
                ask.policy = "faq";
                ask.prompt += (i % 2 == 0 ? " QUESTION " : " question ") + i * i % 11;
              }),
          new Storm("sampled requests, which are not shared", 60, (ask, i) -> ask.sampled = true),
          new Storm("a provider that is rate-limiting", 200, (ask, i) -> ask.model = FLAKY),
          new Storm(
              "jobs that retry with idempotency keys",
              150,
              (ask, i) -> {
                ask.key = ask.prompt.hashCode() + "-" + i % 30;
                ask.prompt += " job " + i % 30;
              }));

  private final Deployment deployment;
  private final PrintWriter out;

  Weather(Deployment deployment, PrintWriter out) {
    this.deployment = deployment;
    this.out = out;
  }

  void blow(Duration duration) {
    deployment.provider().answer(Weather::reply);
    long end = System.nanoTime() + duration.toNanos();
    try (Target target = Target.of(deployment.nodes(), Target.Door.BOTH)) {
      for (int round = 0; System.nanoTime() - end < 0; round++) {
        Storm storm = STORMS.get(round % STORMS.size());
        String topic = " Topic " + round;
        target.start(new Wave.Plan(24, SPAN, 0, i -> drizzle(topic, i)));
        int requests = (int) (storm.requests * ThreadLocalRandom.current().nextDouble(0.4, 1.6));
        target
            .start(new Wave.Plan(requests, SPAN, 0, i -> storm.ask(topic, i)))
            .done()
            .thenAccept(tally -> report(storm, tally));
        sleepUninterruptibly(SPAN.multipliedBy(3).dividedBy(4));
      }
    }
  }

  private void report(Storm storm, Tally tally) {
    String counts = Tally.counts(tally.sources.isEmpty() ? tally.failures : tally.sources);
    out.printf("%-42s %s%n", storm.name, counts);
  }

  /** Unique requests, and one that is repeated but asks for variety. */
  private static Ask drizzle(String topic, int index) {
    boolean repeated = index % 4 == 0;
    Ask ask = ask("sim-small", repeated ? " Write a greeting." : topic + "/" + index);
    ask.sampled = repeated;
    return ask;
  }

  private static Ask ask(String model, String topic) {
    Ask ask = new Ask();
    ask.model = model;
    ask.prompt = CONTEXT + topic;
    return ask;
  }

  private static Reply reply(Call call) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    Reply reply = call.model().equals(FLAKY) ? Reply.status(429) : Reply.ok();
    return reply
        .delay(ofMillis(random.nextInt(300, 1200)))
        .tokens(random.nextInt(60, 160))
        .pace(ofMillis(25));
  }
}
