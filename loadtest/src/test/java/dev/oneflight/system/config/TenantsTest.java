package dev.oneflight.system.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.server.gateway.Door;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.config.Ask.Result;
import dev.oneflight.v1.ExplainRequest;
import dev.oneflight.v1.InvalidateRequest;
import dev.oneflight.v1.WatchRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TenantsTest extends NodeCase {
  @TempDir Path dir;

  @BeforeEach
  void configure() throws IOException {
    node.env("BLUE", "blue-token");
    start(withRedTokens("red-old"));
  }

  @ThroughBothDoors
  void aCallWithNoTenantsTokenGetsNowhere(Door door) {
    assertThat(outcome(new Ask("q"), door)).isEqualTo("UNAUTHENTICATED");
    assertThat(outcome(new Ask("q").token("red-ol"), door)).isEqualTo("UNAUTHENTICATED");
    assertThat(outcome(new Ask("q").token("red"), door)).isEqualTo("UNAUTHENTICATED");
    assertThat(provider.calls()).isZero();
  }

  @Test
  void everyOtherKindOfCallNeedsATokenToo() {
    Result red = new Ask("q").token("red-old").via(Door.HTTP, node);
    Grpc stranger = node.grpc();
    InvalidateRequest all = InvalidateRequest.newBuilder().setTenant(true).build();
    ExplainRequest explain = ExplainRequest.newBuilder().setRequest(Grpc.chat("q")).build();

    assertThat(node.send("GET", "/v1/models", new byte[0]).status()).isEqualTo(401);
    assertThat(stranger.resume(red.flight(), 0).error()).hasMessageStartingWith("UNAUTHENTICATED");
    assertThat(stranger.watch(WatchRequest.newBuilder().setFingerprint(red.fingerprint())).error())
        .hasMessageStartingWith("UNAUTHENTICATED");
    assertThatThrownBy(() -> stranger.stub().invalidate(all))
        .hasMessageStartingWith("UNAUTHENTICATED");
    assertThatThrownBy(() -> stranger.stub().explain(explain))
        .hasMessageStartingWith("UNAUTHENTICATED");
    assertThat(provider.calls()).isEqualTo(1);
  }

  @ThroughBothDoors
  void aTenantHasOnlyItsPoliciesAndTheFirstIsItsDefault(Door door) {
    assertThat(outcome(new Ask("Hello").token("red-old"), door)).isEqualTo("upstream");
    assertThat(outcome(new Ask("hello").token("red-old"), door)).isEqualTo("cache");
    assertThat(outcome(new Ask("q").token("red-old").policy("off"), door)).isEqualTo("upstream");
    assertThat(outcome(new Ask("q").token("red-old").policy("default"), door))
        .isEqualTo("FORBIDDEN");
    assertThat(outcome(new Ask("q").token("blue-token").policy("observe"), door))
        .isEqualTo("upstream");
  }

  @ThroughBothDoors
  void rotationKeepsAnswersAndKeysAndARemovedTokenGetsNoHitOrReplay(Door door) throws IOException {
    new Ask("q").token("red-old").key("k").via(door, node);

    node.config(withRedTokens("red-old\nred-new"));
    assertThat(outcome(new Ask("q").token("red-old"), door)).isEqualTo("cache");
    assertThat(outcome(new Ask("q").token("red-new"), door)).isEqualTo("cache");

    node.config(withRedTokens("red-new"));
    assertThat(outcome(new Ask("q").token("red-old"), door)).isEqualTo("UNAUTHENTICATED");
    assertThat(outcome(new Ask("q").token("red-old").key("k"), door)).isEqualTo("UNAUTHENTICATED");
    assertThat(outcome(new Ask("q").token("red-new").key("k"), door)).isEqualTo("replay");
    assertThat(provider.calls()).isEqualTo(1);
  }

  @ThroughBothDoors
  void aTenantCanBringItsOwnProviderKeyAndItsTokenStaysBehind(Door door) {
    provider.hold();
    Supplier<Result> first = withOwnKey("sk-one").send(door, node);
    Call call = provider.next();
    provider.answer(Reply.ok());
    call.play(Reply.ok());
    assertThat(first.get().outcome()).isEqualTo("upstream");

    assertThat(call.header("authorization")).isEqualTo("Bearer sk-one");
    assertThat(call.headers().entries().toString()).doesNotContain("red-old");
    assertThat(outcome(withOwnKey("sk-one"), door)).isEqualTo("cache");
    assertThat(outcome(withOwnKey("sk-wrong"), door)).isEqualTo("upstream");
  }

  private static Ask withOwnKey(String key) {
    return new Ask("q").header("oneflight-token", "red-old").token(key);
  }

  private String withRedTokens(String tokens) throws IOException {
    return """
        tenants:
          red: {tokens_file: "%s", policies: [faq, off]}
          blue: {tokens_env: BLUE}
        """
        .formatted(Files.writeString(dir.resolve("red.tokens"), tokens));
  }
}
