package dev.oneflight.server.cli;

import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.common.StartupException;
import dev.oneflight.server.common.Units;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;

/** What every command has in common: a variable for each flag, and errors in one line. */
public final class Commands {
  private Commands() {}

  public static CommandLine parser(Object command, Map<String, String> env) {
    return new CommandLine(command)
        // A "$" or "@" in a password or a file name is just text.
        .setInterpolateVariables(false)
        .setExpandAtFiles(false)
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(26)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setDefaultValueProvider(argument -> variable(argument, env))
        .registerConverter(Duration.class, Commands::duration)
        .setParameterExceptionHandler((e, args) -> misused(e))
        .setExecutionExceptionHandler(Commands::failed);
  }

  /** ONEFLIGHT_DATA_DIR for --data-dir. One that is set but empty counts as not set. */
  private static @Nullable String variable(ArgSpec argument, Map<String, String> env) {
    if (!(argument instanceof OptionSpec flag) || flag.usageHelp() || flag.versionHelp()) {
      return null;
    }
    String name = flag.longestName().substring(2).replace('-', '_').toUpperCase(Locale.ROOT);
    String value = env.getOrDefault("ONEFLIGHT_" + name, "");
    return value.isBlank() ? null : value.strip();
  }

  private static Duration duration(String text) {
    try {
      return Units.duration(text);
    } catch (IllegalArgumentException e) {
      throw new TypeConversionException(e.getMessage());
    }
  }

  private static int misused(ParameterException e) {
    CommandLine command = e.getCommandLine();
    command.getErr().println("oneflight: " + e.getMessage());
    UnmatchedArgumentException.printSuggestions(e, command.getErr());
    command.getErr().println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
    return ExitCode.USAGE;
  }

  private static int failed(Exception e, CommandLine command, ParseResult parsed) throws Exception {
    if (!(e instanceof StartupException || e instanceof Refusal)) {
      throw e;
    }
    command.getErr().println("oneflight: " + e.getMessage());
    return ExitCode.SOFTWARE;
  }
}
