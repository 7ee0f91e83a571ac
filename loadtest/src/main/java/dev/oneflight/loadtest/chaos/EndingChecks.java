package dev.oneflight.loadtest.chaos;

import static dev.oneflight.loadtest.chaos.Guarantee.BOUNDED;
import static dev.oneflight.loadtest.chaos.Guarantee.INDEPENDENT;

import dev.oneflight.loadtest.caller.Ask;
import dev.oneflight.loadtest.caller.Result;
import dev.oneflight.loadtest.chaos.Attempt.Purpose;
import dev.oneflight.loadtest.chaos.Customer.Habit;
import dev.oneflight.loadtest.chaos.Fault.Effect;
import java.time.Duration;
import java.util.function.IntPredicate;

/**
 * Independent and Bounded. Every request ends, and every failure has a cause in the history that is
 * not another caller: the provider, a fault, or the caller itself.
 */
record EndingChecks(Timeline timeline, Findings findings) {
  /** How long after a call's end its failure can still be handed out. */
  private static final long FAILURE_LIFE = Topic.NEGATIVE_TTL.plus(Duration.ofSeconds(2)).toNanos();

  void check(Topic topic) {
    boolean staller = topic.customers.stream().anyMatch(each -> each.habit == Habit.STALLS);
    for (Attempt attempt : topic.attempts) {
      Result result = attempt.result();
      Guarantee promised =
          staller && attempt.customer.habit != Habit.STALLS ? INDEPENDENT : BOUNDED;
      boolean ended =
          findings.check(
              promised,
              result.kind() != Result.Kind.HUNG,
              topic,
              () -> attempt.id + " never ended");
      if (!ended || result.kind() == Result.Kind.LEFT) {
        continue;
      }
      boolean plain = result.ok() || isOwnDoing(topic, attempt) || providerFailed(topic, attempt);
      if (findings.check(
              INDEPENDENT,
              plain || faultExcuses(topic, attempt),
              topic,
              () -> attempt.id + " failed with " + result.reason() + " for no cause of its own")
          && !plain) {
        findings.excused.add(INDEPENDENT);
      }
    }
  }

  private static boolean isOwnDoing(Topic topic, Attempt attempt) {
    long waited = attempt.end() - attempt.start;
    // With no reader for that long, the flight may have been cancelled.
    if (attempt.previous != null
        && attempt.end() - attempt.previous.end() > Topic.LINGER.toNanos()) {
      return true;
    }
    return switch (attempt.result().reason()) {
      case "IDEMPOTENCY_CONFLICT" -> !attempt.customer.key.isEmpty();
      case "FLIGHT_NOT_FOUND" -> attempt.purpose == Purpose.INTRUDE;
      case "WAIT_TIMEOUT" ->
          (attempt.customer.habit == Habit.HURRIES && waited >= Customer.OWN_WAIT.toNanos())
              || (topic.kind == Topic.Kind.SLOW && waited >= Topic.WAIT_WINDOW.toNanos());
      default -> false;
    };
  }

  private boolean providerFailed(Topic topic, Attempt attempt) {
    if (attempt.call != null) {
      return attempt.call.faulty();
    }
    return topic.callsIn(attempt.lane).stream()
        .anyMatch(
            call ->
                call.faulty()
                    && call.start < attempt.end()
                    && (attempt.start < call.end() + FAILURE_LIFE
                        || timeline.disturbed(call.node(), call.start, attempt.start)));
  }

  private boolean faultExcuses(Topic topic, Attempt attempt) {
    boolean keyless = attempt.customer.key.isEmpty();
    boolean byId = attempt.purpose == Purpose.RESUME || attempt.purpose == Purpose.INTRUDE;
    long from = topic.attempts.get(0).start;
    long to = attempt.end();
    IntPredicate disturbed = node -> timeline.disturbed(node, from, to);
    return switch (attempt.result().reason()) {
      case "BROKEN" ->
          timeline.had(attempt.node, attempt.start, to, Effect.DEAD)
              || (attempt.answer.flight().isEmpty()
                  && timeline.had(attempt.node, attempt.start, to, Effect.CLOSING));
      case "STORE_UNAVAILABLE" -> (byId || !keyless) && involves(topic, attempt, disturbed);
      // Complete has been sent nothing, so it moves, unless its wait has already cost a call.
      case "LEADER_LOST" ->
          !(keyless && attempt.customer.way == Ask.Way.COMPLETE && topic.kind != Topic.Kind.SLOW)
              && involves(topic, attempt, disturbed);
      case "FLIGHT_NOT_FOUND" -> byId && involves(topic, attempt, disturbed);
      case "PROVIDER_TIMEOUT" ->
          involves(topic, attempt, node -> timeline.had(node, from, to, Effect.STOPPED));
      default -> false;
    };
  }

  /** Whether the attempt's own node, or one that may have led its flight, is such a node. */
  private static boolean involves(Topic topic, Attempt attempt, IntPredicate such) {
    if (such.test(attempt.node)) {
      return true;
    }
    if (attempt.call != null) {
      return such.test(attempt.call.node())
          || (attempt.previous != null && such.test(attempt.previous.node));
    }
    return topic.attempts.stream()
        .anyMatch(other -> other.lane.equals(attempt.lane) && such.test(other.node));
  }
}
