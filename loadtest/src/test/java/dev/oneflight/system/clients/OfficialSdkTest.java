package dev.oneflight.system.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.Reply.Fault;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.loadtest.sim.Tokens;
import dev.oneflight.system.TestNode;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The OpenAI and Anthropic SDKs for Python and Node, with only their base URL changed. Both
 * languages do each job at once, each with a prompt of its own: see stubs/sdk.
 */
class OfficialSdkTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<Toolchain, Program> drivers = new EnumMap<>(Toolchain.class);
  private static SimProvider provider;
  private static TestNode node;
  private static int jobs;

  /** What one language's callers got, and the provider calls that they caused. */
  private record Run(Toolchain language, List<String> results, List<Call> calls) {
    long lastCall() {
      return calls.get(calls.size() - 1).number();
    }
  }

  @BeforeAll
  static void start() {
    provider = SimProvider.start();
    node = TestNode.with("--upstream", provider.url()).start();
    for (Toolchain language :
        Toolchain.present("an official SDK", Toolchain.PYTHON, Toolchain.NODE)) {
      List<String> command =
          language == Toolchain.PYTHON
              ? List.of(Toolchain.PYTHON_WITH_TOOLS, "stubs/sdk/driver.py", node.baseUrl())
              : List.of("node", "stubs/sdk/driver.mjs", node.baseUrl());
      drivers.put(language, new Program(Map.of(), command));
    }
    assumeFalse(drivers.isEmpty());
  }

  @AfterAll
  static void stop() {
    drivers.values().forEach(Program::close);
    node.close();
    provider.close();
  }

  @ParameterizedTest
  @CsvSource({
    "chat, ''",
    "chat_stream, ''",
    "chat_tool, 'note '",
    "chat_tool_stream, 'note '",
    "responses, ''",
    "responses_stream, ''",
    "messages, ''",
    "messages_stream, ''"
  })
  void callersShareOneCall(String api, String prefix) throws IOException {
    for (Run run : run(job(api, 3), Reply.ok().pace(Duration.ofMillis(10)))) {
      assertThat(run.calls()).as("%s", run).hasSize(1);
      assertThat(run.results()).hasSize(3).containsOnly(prefix + Tokens.text(run.lastCall(), 5));
    }
  }

  @Test
  void embeddingsShareOneCall() throws IOException {
    for (Run run : run(job("embeddings", 3), Reply.ok())) {
      assertThat(run.calls()).as("%s", run).hasSize(1);
      assertThat(run.results()).hasSize(3).containsOnly(run.lastCall() + " 0 0.5");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "chat, 400, BadRequestError",
    "chat_stream, 401, AuthenticationError",
    "chat_stream, 429, RateLimitError",
    "responses_stream, 404, NotFoundError",
    "embeddings, 500, InternalServerError",
    "messages, 400, BadRequestError",
    "messages_stream, 429, RateLimitError"
  })
  void aProviderErrorIsTheSdksOwnException(String api, int status, String exception)
      throws IOException {
    for (Run run : run(job(api, 1).put("retries", 0), Reply.status(status))) {
      assertThat(run.results().get(0))
          .startsWith("raised " + exception)
          .contains("Simulated " + status + " from call " + run.lastCall());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"chat", "messages"})
  void oneflightsOwnErrorIsTheSdksOwnException(String api) throws IOException {
    ObjectNode job = job(api, 1);
    job.putObject("headers").put("Oneflight-Policy", "nonesuch");
    for (Run run : run(job, Reply.ok())) {
      assertThat(run.results().get(0)).startsWith("raised BadRequestError").contains("policy");
      assertThat(run.calls()).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"chat_stream", "responses_stream", "messages_stream"})
  void aBrokenStreamRaises(String api) throws IOException {
    for (Fault fault : List.of(Fault.CUT, Fault.CLOSE, Fault.ERROR_EVENT)) {
      Reply broken = Reply.ok().pace(Duration.ofMillis(10)).fault(fault, 2);
      for (Run run : run(job(api, 2).put("retries", 0), broken)) {
        assertThat(run.results())
            .as("%s after %s", run.language(), fault)
            .allSatisfy(result -> assertThat(result).startsWith("raised "));
      }
    }
  }

  @Test
  void afterOne500FiftyCallersSucceedOnTheirOwnRetriesWithOneMoreCall() throws IOException {
    for (Run run : run(job("chat", 50), Reply.status(500), Reply.ok())) {
      assertThat(run.calls()).as("%s", run).hasSize(2);
      assertThat(run.results()).hasSize(50).containsOnly(Tokens.text(run.lastCall(), 5));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRetryAfterATimeOutGetsTheSampleThatItPaidFor(boolean keyed) throws IOException {
    ObjectNode job = job("chat", 1).put("timeout", 1);
    job.putObject("body").put("temperature", 0.7);
    if (keyed) {
      job.putObject("headers").put("Idempotency-Key", "key of PROMPT");
    }
    for (Run run : run(job, Reply.ok().delay(Duration.ofSeconds(2)))) {
      assertThat(run.calls()).as("%s", run).hasSize(1);
      assertThat(run.results()).containsExactly(Tokens.text(run.lastCall(), 5));
    }
  }

  private static ObjectNode job(String api, int callers) {
    return JSON.createObjectNode().put("api", api).put("callers", callers).put("prompt", "PROMPT");
  }

  /** Each language's provider calls get the replies in turn, and then the last one again. */
  private static List<Run> run(ObjectNode job, Reply... replies) throws IOException {
    String id = UUID.randomUUID().toString();
    Map<Toolchain, List<Call>> calls = new EnumMap<>(Toolchain.class);
    drivers.keySet().forEach(language -> calls.put(language, new CopyOnWriteArrayList<>()));
    provider.answer(
        call -> {
          boolean python = call.bodyText().contains(id + Toolchain.PYTHON);
          List<Call> own = calls.get(python ? Toolchain.PYTHON : Toolchain.NODE);
          own.add(call);
          return replies[Math.min(own.size(), replies.length) - 1];
        });
    for (var driver : drivers.entrySet()) {
      driver.getValue().send(job.toString().replace("PROMPT", id + driver.getKey()));
    }
    int line = jobs++;
    List<Run> runs = new ArrayList<>();
    for (var driver : drivers.entrySet()) {
      String printed =
          driver.getValue().awaitOutput(all -> all.endsWith("\n") && all.lines().count() > line);
      String[] results = JSON.readValue(printed.lines().toList().get(line), String[].class);
      runs.add(new Run(driver.getKey(), List.of(results), calls.get(driver.getKey())));
    }
    return runs;
  }
}
