package dev.oneflight.system.config;

import static dev.oneflight.system.TestNode.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.server.gateway.Door;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.Http;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReloadTest extends NodeCase {
  @Test
  void anEditIsPickedUpByItselfAndDropsNoStream(@TempDir Path dir) throws IOException {
    Path file = dir.resolve("oneflight.yaml");
    Files.writeString(file, upstream(provider) + "policies: {old: {}}");
    node.env("ONEFLIGHT_CONFIG", file.toString()).start();
    provider.hold();
    Http http = node.chat(Http.stream("q"), "Oneflight-Policy", "old");
    Call call = provider.next().delta("before ");
    Grpc.Watch watch = node.grpc().watch(Grpc.chat("q").setPolicy("old")).until("before ");

    try (SimProvider next = SimProvider.start()) {
      Files.writeString(file, upstream(next) + "policies: {new: {}}");
      eventually().until(() -> outcome(new Ask("q").policy("new"), Door.HTTP).equals("upstream"));
      call.delta("and after").finish();

      assertThat(http.text()).isEqualTo("before and after");
      assertThat(watch.text()).isEqualTo("before and after");
      assertThat(next.calls()).isEqualTo(1);
      assertThat(outcome(new Ask("q").policy("old"), Door.GRPC)).isEqualTo("UNKNOWN_POLICY");
    }
  }

  @Test
  void aBadEditLeavesTheConfigInForce() {
    start("policies: {mine: {}}");

    assertThatThrownBy(() -> node.config("policies: {theirs: {ttl: soon}}"))
        .hasMessageContaining(":1: policies.theirs.ttl");
    assertThat(outcome(new Ask("q").policy("mine"), Door.HTTP)).isEqualTo("upstream");
  }

  @Test
  void answersOutliveAnEditUnlessItChangesWhatARequestMeans() {
    Ask ask = new Ask("q").with("user", "\"ada\"");
    node.config(upstream(provider) + "policies: {default: {ignore: [user]}}").start();
    ask.via(Door.HTTP, node);

    node.config(upstream(provider) + "policies: {default: {ignore: [user], max_wait: 1s}}");
    assertThat(outcome(ask, Door.HTTP)).isEqualTo("cache");

    node.config(upstream(provider));
    assertThat(outcome(new Ask("q"), Door.HTTP)).isEqualTo("upstream");

    try (SimProvider next = SimProvider.start()) {
      node.config(upstream(next));
      assertThat(outcome(new Ask("q"), Door.HTTP)).isEqualTo("upstream");
    }
  }

  @Test
  void aNewServerKeyIsUsedAtOnce(@TempDir Path dir) throws IOException {
    Path key = Files.writeString(dir.resolve("key"), "sk-old");
    String yaml =
        "tenants: {bank: {tokens_env: TOKEN}}\nupstreams: {main: {url: '%s', api_key_file: '%s'}}"
            .formatted(provider.url(), key);
    provider.answer(call -> Reply.status(call.header("authorization").endsWith("new") ? 200 : 401));
    node.env("TOKEN", "token").config(yaml).start();
    assertThat(outcome(new Ask("q").token("token"), Door.HTTP)).isEqualTo("PROVIDER_ERROR");

    Files.writeString(key, "sk-new");
    node.config(yaml);

    assertThat(outcome(new Ask("q").token("token"), Door.HTTP)).isEqualTo("upstream");
  }

  @ThroughBothDoors
  void aLowerLimitAppliesAtOnceAndIsNamed(Door door) {
    start("");
    Ask large = new Ask("x".repeat(2048));
    assertThat(outcome(large, door)).isEqualTo("upstream");

    node.config("limits: {request_size: 1KiB}");

    assertThat(large.via(door, node).text()).contains("limits.request_size");
  }

  private static String upstream(SimProvider provider) {
    return "upstreams: {main: {url: '" + provider.url() + "'}}\n";
  }
}
