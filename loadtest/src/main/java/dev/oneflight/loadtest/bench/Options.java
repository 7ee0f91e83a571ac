package dev.oneflight.loadtest.bench;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how rows are measured. */
final class Options {
  @Option(
      names = "--rounds",
      paramLabel = "N",
      description = "Turns that each server takes; the median counts (default: 5).")
  int rounds = 5;

  @Option(names = "--seconds", paramLabel = "N", description = "The length of a turn (default: 1).")
  int seconds = 1;

  @Option(
      names = "--warm-up",
      paramLabel = "SECONDS",
      description = "The longest that a row waits for a JVM to finish compiling (default: 20).")
  int warmUp = 20;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Chooses the request bodies (default: 1).")
  long seed = 1;

  @Option(names = "--no-peers", description = "Measure Oneflight alone.")
  boolean noPeers;

  @Option(
      names = "--profile",
      description = "Profile Oneflight's measured turns, and print its hottest methods.")
  boolean profile;

  @Option(
      names = "--litellm",
      paramLabel = "DIR",
      description =
          "A Python environment that has LiteLLM (default: $ONEFLIGHT_LITELLM, or .tools/litellm).")
  @Nullable String litellm = System.getenv("ONEFLIGHT_LITELLM");

  /** Whether the figures are only good for tuning, and so are not kept. */
  boolean partial() {
    return noPeers || profile;
  }
}
