package dev.oneflight.loadtest.chaos;

import dev.oneflight.loadtest.caller.Ask;
import dev.oneflight.loadtest.caller.Ask.Way;
import dev.oneflight.loadtest.caller.Result;
import dev.oneflight.loadtest.chaos.Attempt.Purpose;
import dev.oneflight.loadtest.chaos.Topic.Kind;
import java.time.Duration;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** One caller, from its first request to its last. It runs on the crowd's event loop. */
final class Customer {
  static final Duration OWN_WAIT = Duration.ofMillis(40);
  private static final int MOST_FOLLOW_UPS = 3;

  /** What a customer does besides waiting for its answer, and retrying if that fails. */
  enum Habit {
    PATIENT,
    /** Hangs up at a random time, and may then retry. */
    QUITS,
    /** Sets a max_wait of its own. */
    HURRIES,
    /** Hangs up after some output, and resumes on another node. */
    RESUMES,
    /** Stops reading until all the others have their answers. */
    STALLS
  }

  final Topic topic;
  final Way way;
  final boolean typed;
  final String key;
  final Habit habit;
  private final Crowd crowd;
  private final SplittableRandom random;
  private final int partition;
  private @Nullable Attempt stalled;
  private int followUps;
  private int retries;
  private boolean done;

  Customer(Crowd crowd, Topic topic, int partition, SplittableRandom random) {
    this.crowd = crowd;
    this.topic = topic;
    this.partition = partition;
    this.random = random;
    int index = topic.customers.size();
    habit = topic.kind == Kind.LONG && index % 2 == 0 ? Habit.STALLS : pickHabit(random);
    way =
        switch (habit) {
          case RESUMES -> Way.WATCH;
          case STALLS -> random.nextBoolean() ? Way.HTTP : Way.WATCH;
          default ->
              random.nextBoolean() ? Way.HTTP : random.nextBoolean() ? Way.WATCH : Way.COMPLETE;
        };
    // A typed request and a raw one are different requests to an idempotency key.
    boolean canType =
        topic.stream && topic.path.endsWith("/completions") && topic.kind != Kind.KEYED;
    typed = way != Way.HTTP && canType && random.nextBoolean();
    if (topic.kind == Kind.KEYED) {
      key = topic.prompt;
    } else {
      key = topic.shared() && random.nextInt(12) == 0 ? topic.prompt + ", customer " + index : "";
    }
  }

  /** Most come within a few hundred milliseconds. The rest find the flight over. */
  void arrive() {
    boolean late = topic.kind != Kind.LONG && random.nextInt(8) == 0;
    later(late ? crowd.lateMillis(random) : random.nextInt(250), Purpose.ASK, null);
  }

  private static Habit pickHabit(SplittableRandom random) {
    return switch (random.nextInt(16)) {
      case 0, 1 -> Habit.QUITS;
      case 2 -> Habit.HURRIES;
      case 3 -> Habit.RESUMES;
      default -> Habit.PATIENT;
    };
  }

  private void later(long millis, Purpose purpose, @Nullable Attempt last) {
    crowd.after(millis, () -> send(purpose, last));
  }

  private void send(Purpose purpose, @Nullable Attempt last) {
    Ask ask = ask(purpose);
    if (last != null) {
      ask.way = Way.WATCH;
      ask.resume = last.answer.flight();
      ask.offset = purpose == Purpose.RESUME ? last.answer.offset() : 0;
    }
    Attempt resumed = purpose == Purpose.RESUME ? last : null;
    Attempt attempt = crowd.send(this, purpose, resumed, ask, random);
    if (followUps == 0) {
      misbehave(attempt);
    }
    attempt.answer.ended().thenRun(() -> next(attempt));
  }

  private Ask ask(Purpose purpose) {
    // Two tenants with the same two scopes each.
    int own = purpose == Purpose.INTRUDE ? partition ^ random.nextInt(1, 4) : partition;
    Ask ask = new Ask();
    ask.credential = own < 2 ? "red" : "blue";
    ask.scope = own % 2 == 0 ? "" : "eu";
    ask.way = way;
    ask.typed = typed;
    ask.path = topic.path;
    ask.prompt = topic.prompt + (purpose == Purpose.CONFLICT ? ", changed" : "");
    ask.stream = topic.stream;
    ask.sampled = !topic.shared();
    ask.policy = topic.kind.policy;
    ask.key = key;
    ask.retries = retries;
    ask.maxWait = habit == Habit.HURRIES && followUps == 0 ? OWN_WAIT : Duration.ZERO;
    return ask;
  }

  private void misbehave(Attempt attempt) {
    switch (habit) {
      case QUITS -> crowd.after(random.nextInt(200), attempt.answer::hangUp);
      case RESUMES -> attempt.answer.onOutput(() -> maybeHangUp(attempt));
      case STALLS -> {
        stalled = attempt;
        attempt.answer.onOutput(this::stallOrGoOn);
      }
      case PATIENT, HURRIES -> {}
    }
  }

  private void maybeHangUp(Attempt attempt) {
    if (random.nextBoolean()) {
      attempt.answer.hangUp();
    }
  }

  private void stallOrGoOn() {
    if (stalled != null) {
      stalled.answer.setReading(
          topic.customers.stream().allMatch(other -> other.done || other.habit == Habit.STALLS));
    }
  }

  private void next(Attempt last) {
    Result result = last.result();
    boolean cutOff = result.kind() == Result.Kind.LEFT || result.kind() == Result.Kind.BROKEN;
    boolean probe = last.purpose == Purpose.INTRUDE || last.purpose == Purpose.CONFLICT;
    if (++followUps > MOST_FOLLOW_UPS || probe || result.kind() == Result.Kind.HUNG) {
      finish();
    } else if (result.ok()) {
      afterSuccess(last);
    } else if (cutOff && way == Way.WATCH && last.answer.offset() != 0) {
      later(random.nextInt(100), Purpose.RESUME, last);
    } else if (result.kind() == Result.Kind.LEFT && random.nextBoolean()) {
      finish();
    } else {
      retries++;
      long hint = Math.min(result.retryAfter().toMillis(), 1000);
      later(hint + random.nextInt(400), Purpose.ASK, null);
    }
  }

  private void afterSuccess(Attempt last) {
    int roll = random.nextInt(100);
    if (!key.isEmpty() && roll < 50 && topic.kind != Kind.LONG) {
      long wait = random.nextBoolean() ? 0 : crowd.lateMillis(random);
      later(wait, roll < 15 ? Purpose.CONFLICT : Purpose.ASK, null);
    } else if (roll == 99 && !last.answer.flight().isEmpty()) {
      later(0, Purpose.INTRUDE, last);
    } else {
      finish();
    }
  }

  private void finish() {
    done = true;
    if (topic.kind == Kind.LONG) {
      topic.customers.forEach(Customer::stallOrGoOn);
    }
    crowd.left();
  }
}
