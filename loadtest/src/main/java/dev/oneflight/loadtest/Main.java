package dev.oneflight.loadtest;

import dev.oneflight.loadtest.bench.BenchCommand;
import dev.oneflight.loadtest.storm.Demo;
import dev.oneflight.loadtest.storm.StormCommand;
import dev.oneflight.server.cli.Commands;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The commands that the launcher sends to the load test. */
@Command(
    name = "oneflight",
    subcommands = {Demo.class, StormCommand.class, BenchCommand.class})
public final class Main {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  public static void main(String[] args) {
    System.exit(parser().execute(args));
  }

  /** The ONEFLIGHT_* variables configure nodes, so they set no flag here. */
  public static CommandLine parser() {
    return Commands.parser(new Main(), Map.of());
  }
}
