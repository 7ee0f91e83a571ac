package dev.oneflight.loadtest.sim;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** What one simulated provider has done. {@link SimProvider} says what each count means. */
final class Counts {
  final AtomicLong numbers = new AtomicLong();
  final LongAdder open = new LongAdder();
  final LongAdder connections = new LongAdder();
  final LongAdder closedEarly = new LongAdder();
  final LongAdder inputTokens = new LongAdder();
  final LongAdder outputTokens = new LongAdder();
}
