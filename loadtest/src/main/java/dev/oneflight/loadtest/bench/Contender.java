package dev.oneflight.loadtest.bench;

import org.jspecify.annotations.Nullable;

/**
 * One of the things that take turns in a row.
 *
 * @param server what does the work, so that it can be warmed and profiled; null if nothing does
 */
record Contender(String name, @Nullable Server server, Turn turn) {
  Contender(Server server, Turn turn) {
    this(server.name(), server, turn);
  }

  /** Works for about {@link Bench#seconds}, checks the work and returns its figure. */
  @FunctionalInterface
  interface Turn {
    double run() throws Exception;
  }
}
