package dev.oneflight.loadtest.bench;

import java.util.Map;

/**
 * One line of the table: some work, how to measure it, and what the figure should be.
 *
 * @param id the name that {@code --only} takes
 * @param unit such as "requests per CPU-second" or "ms"
 */
record Row(String id, String work, String unit, Target target, Measure measure) {
  /** The name of the figure that a target judges. */
  static final String ONEFLIGHT = "Oneflight";

  /** Does a row's work, and throws if any of it went wrong. */
  @FunctionalInterface
  interface Measure {
    /** Returns figures by name: {@link #ONEFLIGHT} first, then what it is compared with. */
    Map<String, Double> run(Bench bench) throws Exception;
  }
}
