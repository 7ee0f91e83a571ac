package dev.oneflight.server.observe;

import com.google.common.collect.ObjectArrays;
import dev.oneflight.server.api.Usage;
import dev.oneflight.server.config.Config.Price;
import io.prometheus.client.Counter;
import org.jspecify.annotations.Nullable;

/** Counts provider calls of one kind, with their tokens and cost. Thread-safe. */
final class Tally {
  /** A reading. {@code unknown} counts the calls whose tokens are in none of the other parts. */
  record Sum(long calls, long inputTokens, long outputTokens, long unknown, double cost) {
    static final Sum ZERO = new Sum(0, 0, 0, 0, 0);

    Sum plus(Sum other) {
      return new Sum(
          calls + other.calls,
          inputTokens + other.inputTokens,
          outputTokens + other.outputTokens,
          unknown + other.unknown,
          cost + other.cost);
    }
  }

  private final Counter.Child calls;
  private final Counter.Child input;
  private final Counter.Child output;
  private final Counter.Child unknown;
  private final Counter.Child cost;

  Tally(Metrics.Families families, String[] labels) {
    calls = families.calls().labels(labels);
    input = families.tokens().labels(ObjectArrays.concat(labels, "input"));
    output = families.tokens().labels(ObjectArrays.concat(labels, "output"));
    unknown = families.unknown().labels(labels);
    cost = families.cost().labels(labels);
  }

  void add(@Nullable Usage usage, @Nullable Price price) {
    calls.inc();
    // A counter throws on a negative step, and the numbers are the provider's.
    if (usage == null || usage.inputTokens() < 0 || usage.outputTokens() < 0) {
      unknown.inc();
      return;
    }
    double in = (double) usage.inputTokens();
    double out = (double) usage.outputTokens();
    input.inc(in);
    output.inc(out);
    if (price != null) {
      cost.inc((in * price.input() + out * price.output()) / 1e6);
    }
  }

  Sum sum() {
    return new Sum(
        (long) calls.get(),
        (long) input.get(),
        (long) output.get(),
        (long) unknown.get(),
        cost.get());
  }
}
