package dev.oneflight.system.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.loadtest.rig.Commands;
import dev.oneflight.loadtest.rig.RedisRig;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.system.TestNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The example of each language, all at once, on two nodes. Each prints the answer twice. */
class LanguagesTest {
  @TempDir static Path built;

  private static final List<List<String>> examples = new ArrayList<>();
  private static SimProvider provider;
  private static RedisRig redis;
  private static List<TestNode> nodes;

  private final List<Program> callers = new ArrayList<>();
  private final long callsBefore = provider.calls();

  @BeforeAll
  static void start() {
    provider = SimProvider.manual();
    redis = RedisRig.standalone();
    String[] flags = {"--upstream", provider.url(), "--redis", redis.url()};
    nodes = List.of(TestNode.with(flags).start(), TestNode.with(flags).start());

    String classes = System.getProperty("java.class.path");
    String source = "client-java/src/test/java/dev/oneflight/example/Example.java";
    examples.add(List.of(Commands.jdk("java"), "-XX:TieredStopAtLevel=1", "-cp", classes, source));
    examples.addAll(
        Toolchain.present("a stub's example", Toolchain.PYTHON, Toolchain.GO, Toolchain.NODE)
            .parallelStream()
            .map(LanguagesTest::build)
            .toList());
  }

  private static List<String> build(Toolchain toolchain) {
    return switch (toolchain) {
      case PYTHON -> {
        String python = Toolchain.PYTHON_WITH_TOOLS;
        String install = "\"$0\" -m pip install --no-deps --no-build-isolation -t \"$1\" \"$2\"";
        Program.run("sh", "-c", install, python, built.toString(), "stubs/python");
        // Run this way, the example imports the installed package and not the one beside it.
        String script =
            "import sys; sys.path[0] = sys.argv.pop(1); import runpy;"
                + " runpy.run_path('stubs/python/example.py')";
        yield List.of(python, "-c", script, built.toString());
      }
      case GO -> {
        Program.run("go", "-C", "stubs/go", "build", "-o", built + "/example", "./example");
        yield List.of(built + "/example");
      }
      case NODE -> {
        Program.run("stubs/node_modules/.bin/tsc", "--project", "stubs/node");
        yield List.of("node", "stubs/node/example.mjs");
      }
      case GRPCURL -> throw new IllegalArgumentException();
    };
  }

  @AfterEach
  void stopCallers() {
    callers.forEach(Program::close);
  }

  @AfterAll
  static void stop() {
    nodes.forEach(TestNode::close);
    redis.close();
    provider.close();
  }

  private void startCallers() {
    // A new credential is a new tenant, with an empty cache.
    Map<String, String> env = Map.of("OPENAI_API_KEY", "sk-" + UUID.randomUUID());
    for (List<String> example : examples) {
      List<String> command = new ArrayList<>(example);
      command.add("127.0.0.1:" + nodes.get(callers.size() % 2).node().grpcPort());
      callers.add(new Program(env, command));
    }
  }

  @Test
  void everyLanguageReadsOneProviderCallLive() {
    startCallers();
    Call call = provider.next();
    StringBuilder text = new StringBuilder();
    for (String piece : List.of("Air ", "scatters ", "blue.")) {
      call.delta(piece);
      text.append(piece);
      callers.forEach(caller -> caller.awaitOutput(printed -> printed.contentEquals(text)));
    }
    call.finish();

    for (Program caller : callers) {
      assertThat(caller.awaitSuccess()).isEqualTo("Air scatters blue.\nAir scatters blue.\n");
    }
    assertThat(provider.calls() - callsBefore).isEqualTo(1);
  }

  @Test
  void everyLanguageRetriesAfterTheHintAndTakesAnAnswerAboveGrpcsDefaultLimit() {
    provider.answerNext(Reply.status(429), Reply.ok().tokens(5).padding(1 << 20));
    startCallers();

    List<String> printed = callers.stream().map(Program::awaitSuccess).distinct().toList();
    assertThat(printed.size()).isEqualTo(1);
    assertThat(printed.get(0).length()).isGreaterThan(10 << 20);
    assertThat(provider.calls() - callsBefore).isEqualTo(2);
  }
}
