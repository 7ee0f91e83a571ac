package dev.oneflight.loadtest.bench;

import static com.google.common.base.Preconditions.checkState;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

/** A provider that costs almost nothing: nginx, returning fixed answers on the load's core. */
final class Upstream {
  /** Requests that the turn before left unfinished can reach the upstream in this one. */
  private static final int STRAGGLERS = 64;

  private final Web web;
  private final int port;
  private long readings;

  Upstream(Machine machine, Web web) throws Exception {
    this.web = web;
    port = machine.port();
    Path directory = machine.memoryDirectory("upstream");
    String answers = Arrays.stream(Answer.values()).map(Upstream::location).collect(joining("\n"));
    Map<String, ?> values =
        Map.of("port", port, "answers", answers, "user", System.getProperty("user.name"));
    machine.start(
        Peers.nginxCommand(directory, Machine.fill("upstream.conf", directory, values)),
        Map.of(),
        () -> Machine.listens(port));
  }

  int port() {
    return port;
  }

  String url() {
    return "http://127.0.0.1:" + port;
  }

  /** How many provider calls it has had, by its own count. */
  long calls() throws IOException, InterruptedException {
    String status = web.get(url() + "/status");
    return Long.parseLong(Machine.extract(status, "\\d+ \\d+ (\\d+)")) - ++readings;
  }

  /**
   * Fails unless hits made no call and each miss made one.
   *
   * @param unfinished how many requests can have been on their way when the load stopped
   */
  static void verify(boolean hit, long answers, long calls, int unfinished) {
    checkState(
        hit ? calls == 0 : calls >= answers && calls <= answers + unfinished + STRAGGLERS,
        "%s %s made %s provider calls",
        answers,
        hit ? "hits" : "unique requests",
        calls);
  }

  private static String location(Answer answer) {
    String type = answer == Answer.CHAT_STREAM ? "text/event-stream" : "application/json";
    String reply = "default_type %s; return 200 '%s';".formatted(type, answer.body);
    if (answer == Answer.CHAT_AFTER_BODY) {
      // "return" acts before the body is read; a mirror reads it, and try_files comes after that.
      return "location ~ -%s$ { mirror /discard; try_files /none @late; } location @late { %s }"
          .formatted(answer, reply);
    }
    return "location ~ -%s$ { %s }".formatted(answer, reply);
  }
}
