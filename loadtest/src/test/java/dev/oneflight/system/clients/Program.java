package dev.oneflight.system.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** A running program whose output can be read as it comes. */
final class Program implements AutoCloseable {
  static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  private final List<String> command;
  private final Process process;
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private final CompletableFuture<Void> drained;

  /** Starts in the repository's root. */
  Program(Map<String, String> env, List<String> command) {
    this.command = command;
    ProcessBuilder builder = new ProcessBuilder(command).directory(ROOT.toFile());
    builder.environment().putAll(env);
    try {
      process = builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    drained =
        CompletableFuture.allOf(
            drain(process.getInputStream(), out), drain(process.getErrorStream(), err));
  }

  static String run(String... command) {
    try (Program program = new Program(Map.of(), List.of(command))) {
      return program.awaitSuccess();
    }
  }

  void send(String line) throws IOException {
    process.getOutputStream().write((line + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
  }

  /** Waits until all that it has printed passes the test, and returns that. */
  String awaitOutput(Predicate<String> test) {
    await()
        .alias(command.toString())
        .atMost(Duration.ofMinutes(1))
        .pollInterval(Duration.ofMillis(10))
        .until(() -> drained.isDone() || test.test(out.toString(UTF_8)));
    return assertThat(out.toString(UTF_8)).as(this::report).matches(test).actual();
  }

  String awaitSuccess() {
    assertThat(awaitExit()).as(this::report).isZero();
    return out.toString(UTF_8);
  }

  /** Returns what it printed on standard error. */
  String awaitFailure() {
    assertThat(awaitExit()).as(this::report).isNotZero();
    return err.toString(UTF_8);
  }

  private int awaitExit() {
    drained.orTimeout(PATIENCE.toSeconds(), SECONDS).join();
    return process.onExit().join().exitValue();
  }

  private String report() {
    return command.get(0) + " printed:\n" + out.toString(UTF_8) + err.toString(UTF_8);
  }

  private static CompletableFuture<Void> drain(InputStream from, ByteArrayOutputStream to) {
    return CompletableFuture.runAsync(
        () -> {
          try {
            from.transferTo(to);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        },
        task -> new Thread(task).start());
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }
}
