package dev.oneflight.system.identity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.Http;
import dev.oneflight.system.TestNode;
import dev.oneflight.v1.ExplainRequest;
import dev.oneflight.v1.ExplainResponse;
import org.junit.jupiter.api.Test;

class ExplainTest {
  @Test
  void givesTheFingerprintOfARealCallAndWhereAnotherDiffers() {
    try (SimProvider provider = SimProvider.start();
        TestNode node = TestNode.with("--upstream", provider.url()).start()) {
      String other = Http.stream("Bye", "\"temperature\":1", "\"trace_id\":\"t\"");
      ExplainResponse response =
          node.grpc("authorization", "Bearer k")
              .stub()
              .explain(
                  ExplainRequest.newBuilder()
                      .setRequest(Grpc.chat("Hi"))
                      .setOther(Grpc.raw(Http.CHAT, other).setScope("7"))
                      .build());

      assertThat(provider.calls()).isZero();
      assertThat(response.getDifferencesList())
          .containsExactly("scope", "messages[0].content", "temperature");
      assertThat(response.getRequest().getUnshared()).isEmpty();
      assertThat(response.getOther().getUnshared()).isEqualTo("sampled");
      assertThat(response.getOther().getRemedy()).contains("share: always");
      assertThat(response.getOther().getIgnoredList()).containsExactly("trace_id");
      Http real = node.chat(Http.stream("Hi"), "Authorization", "Bearer k");
      assertThat(real.header("Oneflight-Fingerprint"))
          .isEqualTo(response.getRequest().getFingerprint());
    }
  }
}
