package dev.oneflight.system.clients;

import static dev.oneflight.system.TestNode.eventually;
import static dev.oneflight.system.clients.Watches.assertFails;
import static dev.oneflight.system.clients.Watches.nextText;
import static dev.oneflight.system.clients.Watches.question;
import static dev.oneflight.system.clients.Watches.rest;
import static dev.oneflight.system.clients.Watches.sample;
import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.client.OneflightClient;
import dev.oneflight.client.OneflightException.Reason;
import dev.oneflight.client.Watch;
import dev.oneflight.loadtest.rig.NodeProcess;
import dev.oneflight.loadtest.rig.RedisRig;
import dev.oneflight.loadtest.rig.TcpTap;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.system.TestNode;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.ExplainRequest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The Java client with several nodes, which it reaches through a tap each. */
@Timeout(60)
class ClientClusterTest {
  private static SimProvider provider;
  private static RedisRig redis;
  private static NodeProcess.Builder mortal;
  private static List<TestNode> nodes;

  private final List<TcpTap> taps =
      nodes.stream().map(n -> new TcpTap(n.node().grpcPort())).toList();
  private final List<OneflightClient> clients = new ArrayList<>();
  private final long callsBefore = provider.calls();

  /** The tap that each request with a question in it went through. */
  private final List<TcpTap> asked = new CopyOnWriteArrayList<>();

  @BeforeAll
  static void start() {
    provider = SimProvider.manual();
    redis = RedisRig.standalone();
    String[] flags = {"--upstream", provider.url(), "--redis", redis.url()};
    mortal = NodeProcess.with(flags);
    nodes = List.of(TestNode.with(flags).start(), TestNode.with(flags).start());
  }

  @AfterEach
  void disconnect() {
    clients.forEach(OneflightClient::close);
    taps.forEach(TcpTap::close);
  }

  @AfterAll
  static void stop() {
    nodes.forEach(TestNode::close);
    redis.close();
    provider.close();
  }

  private OneflightClient client(int... ports) {
    String[] addresses =
        Arrays.stream(ports).mapToObj(port -> "127.0.0.1:" + port).toArray(String[]::new);
    OneflightClient client = OneflightClient.builder(addresses).credential("sk-test").build();
    clients.add(client);
    return client;
  }

  private OneflightClient clientOfBoth() {
    for (TcpTap tap : taps) {
      tap.spy(
          bytes -> {
            if (bytes.contains("Question")) {
              asked.add(tap);
            }
          });
    }
    return client(taps.get(0).port(), taps.get(1).port());
  }

  @Test
  void callsGoRoundRobinAndPassOverANodeThatIsDown() {
    OneflightClient client = clientOfBoth();
    ExplainRequest request = ExplainRequest.newBuilder().setRequest(question()).build();
    eventually().until(() -> client.explain(request).hasRequest() && asked.containsAll(taps));
    asked.clear();
    for (int i = 0; i < 10; i++) {
      client.explain(request);
    }
    assertThat(asked).hasSize(10).filteredOn(taps.get(0)::equals).hasSize(5);

    taps.get(0).close();
    asked.clear();
    for (int i = 0; i < 10; i++) {
      client.explain(request);
    }
    assertThat(asked).hasSize(10).containsOnly(taps.get(1));
  }

  @Test
  void aWatchResumesOnTheOtherNode() {
    try (Watch watch = clientOfBoth().watch(sample().setScope("s").build())) {
      Call call = provider.next().delta("one ");
      assertThat(nextText(watch)).isEqualTo("one ");
      asked.get(0).close();
      call.delta("two ");
      assertThat(nextText(watch)).isEqualTo("two ");
      call.delta("three").finish();
      assertThat(rest(watch)).isEqualTo("three");
    }
    assertThat(asked).hasSize(1);
    assertThat(provider.calls() - callsBefore).isEqualTo(1);
  }

  @Test
  void aCompleteFindsItsOwnSampleFromTheOtherNode() throws Exception {
    var answer = clientOfBoth().completeAsync(sample().build());
    Call call = provider.next();
    asked.get(0).close();
    eventually().until(() -> asked.size() == 2);
    call.delta("Once.").finish();
    assertThat(answer.get().getChoices(0).getText()).isEqualTo("Once.");
    assertThat(provider.calls() - callsBefore).isEqualTo(1);
  }

  @Test
  void whenTheLeaderDiesCompleteGetsANewAnswerAndAWatchWithTextFails() throws Exception {
    try (NodeProcess doomed = mortal.start()) {
      // With the survivor cut off at first, the calls begin on the node that will die.
      taps.get(0).drop();
      OneflightClient client = client(doomed.grpcPort(), taps.get(0).port());
      CompleteRequest request = question().build();
      var answer = client.completeAsync(request);
      Call first = provider.next().delta("Old ");
      try (Watch moved = client.watch(request);
          Watch following = client(nodes.get(1).node().grpcPort()).watch(request)) {
        assertThat(nextText(moved)).isEqualTo("Old ");
        assertThat(nextText(following)).isEqualTo("Old ");
        taps.get(0).restore();
        doomed.kill();
        first.awaitClosed();
        provider.next().delta("New text.").finish();

        assertThat(answer.get().getChoices(0).getText()).isEqualTo("New text.");
        for (Watch watch : List.of(moved, following)) {
          assertThat(assertFails(Reason.LEADER_LOST, watch::next).retryable()).isTrue();
        }
      }
      assertThat(rest(client.watch(request))).isEqualTo("New text.");
    }
    assertThat(provider.calls() - callsBefore).isEqualTo(2);
  }

  @Test
  void whenTheLeaderDiesBeforeAnyOutputAWatchMovesToANewFlight() {
    try (NodeProcess doomed = mortal.start()) {
      taps.get(0).drop();
      try (Watch watch = client(doomed.grpcPort(), taps.get(0).port()).watch(question().build())) {
        provider.next();
        String lost = watch.next().getAttached().getId();
        taps.get(0).restore();
        doomed.kill();
        provider.next().delta("New text.").finish();

        assertThat(watch.next().getAttached().getId()).isNotEmpty().isNotEqualTo(lost);
        assertThat(rest(watch)).isEqualTo("New text.");
      }
    }
  }
}
