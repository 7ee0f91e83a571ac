package dev.oneflight.server.identity;

import static dev.oneflight.server.api.Apis.CHAT;
import static dev.oneflight.server.config.Policies.DEFAULT;
import static dev.oneflight.server.identity.Requests.CONFIG;
import static dev.oneflight.server.identity.Requests.FAQ;
import static dev.oneflight.server.identity.Requests.RED;
import static dev.oneflight.server.identity.Requests.ignoring;
import static dev.oneflight.server.identity.Requests.request;
import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.server.api.Apis;
import dev.oneflight.server.common.Header;
import dev.oneflight.server.common.Partition;
import dev.oneflight.server.config.Policies;
import dev.oneflight.server.config.Policy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;

class ExplainerTest {
  @ParameterizedTest
  @CsvFileSource(resources = "pairs.txt", delimiter = '|', quoteCharacter = '`')
  void findsDifferencesOnlyWhenFingerprintsDiffer(
      String expected, String api, String policy, String first, String second) {
    Policy rules =
        policy.startsWith("-") ? ignoring(policy.substring(1)) : Policies.BUILT_IN.get(policy);
    Explainer a = explain(request(Apis.byName(api), first), RED, rules);
    Explainer b = explain(request(Apis.byName(api), second), RED, rules);
    assertThat(a.differences(b).isEmpty() ? "same" : "apart").isEqualTo(expected);
  }

  @Test
  void namesTheNarrowestPlaces() {
    String first = "{'messages':[{'content':'a','role':'user'}],'s':{'a':1,'b':2},'n':1,'a.b':1}";
    String second = "{'messages':[{'role':'user','content':'b'},{}],'s':{'b':2,'a':1},'n':1.0}";
    Request other = request(CHAT, second, new Header("openai-project", "p"));
    assertThat(
            explain(request(CHAT, first), RED, DEFAULT)
                .differences(explain(other, new Partition("red", "7"), DEFAULT)))
        .containsExactly(
            "scope",
            "header openai-project",
            "messages[0].content",
            "messages[1]",
            "s (key order)",
            "[\"a.b\"]");
  }

  @Test
  void listsWhatWasIgnored() {
    Request request = request(CHAT, "{'user':'u','metadata':{'nonce':1,'a':2},'trace_id':[1]}");
    assertThat(explain(request, RED, DEFAULT).ignored())
        .containsExactly("metadata.nonce", "trace_id");
    assertThat(explain(request, RED, FAQ).ignored())
        .containsExactly("user", "metadata", "trace_id");
  }

  @Test
  void namesAWiderPlaceInAHugeBody() {
    String body = "{'input':[" + "1,".repeat(50_000) + "%d],'model':'%s'}";
    assertThat(
            explain(request(CHAT, body.formatted(1, "a")), RED, DEFAULT)
                .differences(explain(request(CHAT, body.formatted(2, "b")), RED, DEFAULT)))
        .containsExactly("input", "model");
  }

  private static Explainer explain(Request request, Partition partition, Policy policy) {
    return new Explainer(
        new Explainer.Subject(request, partition, policy, Policy.Share.AUTO), CONFIG);
  }
}
