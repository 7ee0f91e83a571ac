package dev.oneflight.server.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.oneflight.v1.Choice;
import dev.oneflight.v1.Delta;
import dev.oneflight.v1.ToolCall;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class ChatDeltasTest {
  @Test
  void interleavedChoicesStayApart() {
    List<Delta> deltas =
        decode(
            "{'index':1,'delta':{'content':'B'}},{'index':0,'delta':{'content':'A'}}",
            "{'index':1,'delta':{'content':'b'},'finish_reason':'length'}",
            "{'index':0,'delta':{'content':'a'},'finish_reason':'stop'}",
            "{'index':1,'delta':{'role':'assistant','content':''},'finish_reason':null}");
    assertThat(deltas).hasSize(4);
    assertThat(choices(deltas))
        .extracting(Choice::getText, Choice::getFinishReason)
        .containsExactly(tuple("Aa", "stop"), tuple("Bb", "length"));
  }

  @Test
  void deltasArePlacedAtTheEndOfTheirEvent() {
    String comment = ": wait\r\n\r\n";
    String event = event("{'delta':{'content':'é'}},{'delta':{'content':'b'}}");
    int end = bytes(comment + event).length;
    assertThat(ChatDeltas.of(bytes(comment + event + "data: [DONE]\n\n"), true))
        .extracting(ChatDeltas.Placed::offset)
        .containsExactly(end - 1, end);
  }

  @Test
  void reasoningIsReadOnceUnderAnyOfItsNames() {
    List<Delta> deltas =
        decode(
            "{'delta':{'reasoning_content':'a','reasoning':'a'}}",
            "{'delta':{'reasoning':'b','reasoning_details':[{'text':'b'}]}}",
            "{'delta':{'reasoning_details':[{'text':'c'},{'signature':'s'}]}}",
            "{'delta':{'content':[{'thinking':[{'text':'d'}]},{'type':'text','text':'Hi'}]}}");
    assertThat(choices(deltas))
        .containsExactly(Choice.newBuilder().setReasoning("abcd").setText("Hi").build());
  }

  @Test
  void anIndexIsAKeyNotAPosition() {
    assertThat(
            calls(
                "{'index':1,'id':'a','function':{'name':'f','arguments':'['}}",
                "{'index':7,'id':'b','function':{'name':'g'}}",
                "{'index':1,'id':'a','function':{'name':'f','arguments':']'}}",
                "{'index':7,'id':'c','function':{'name':'g','arguments':{'logprobs':[1]}}}"))
        .containsExactly("a f []", "b g ", "c g {\"logprobs\":[1]}");
  }

  @Test
  void callsWithNoIndexStayApartIfWholeAndJoinIfNot() {
    String first = "{'id':'','function':{'name':'f','arguments':'{}'}}";
    String second = "{'id':'','function':{'name':'g','arguments':'{}'}}";
    assertThat(calls(first, second)).containsExactly(" f {}", " g {}");
    assertThat(calls(first + "," + first)).containsExactly(" f {}", " f {}");
    assertThat(
            calls(
                "{'id':'a','function':{'name':'f','arguments':'{'}}",
                "{'function':{'arguments':'}'}}",
                "{'id':'b','function':{'name':'f','arguments':''}}",
                "{'function':{'arguments':'{}'}}"))
        .containsExactly("a f {}", "b f {}");
  }

  @Test
  void aWholeBodyIsOneEvent() {
    byte[] body =
        bytes(
            "\n\n{'choices':[{'finish_reason':'stop','message':{'content':null,'refusal':'No',"
                + "\n\n'function_call':{'name':'f','arguments':'{}'}}}]}");
    Delta.Builder delta = Delta.newBuilder().setRefusal("No").setFinishReason("stop");
    delta.addToolCallsBuilder().setName("f").setArguments("{}");
    assertThat(ChatDeltas.of(body, false))
        .containsExactly(new ChatDeltas.Placed(body.length, delta.build()));
  }

  private static List<String> calls(String... fragments) {
    String[] choices =
        Arrays.stream(fragments)
            .map(fragment -> "{'delta':{'tool_calls':[" + fragment + "]}}")
            .toArray(String[]::new);
    List<ToolCall> calls = choices(decode(choices)).get(0).getToolCallsList();
    return calls.stream().map(c -> c.getId() + " " + c.getName() + " " + c.getArguments()).toList();
  }

  /** Checks on the way that one chunk for each event gives what one chunk for all gives. */
  private static List<Delta> decode(String... choices) {
    List<String> events = Arrays.stream(choices).map(ChatDeltasTest::event).toList();
    List<Delta> together = deltas(String.join("", events));
    assertThat(events.stream().flatMap(event -> deltas(event).stream())).isEqualTo(together);
    return together;
  }

  private static List<Delta> deltas(String chunk) {
    return ChatDeltas.of(bytes(chunk), true).stream().map(ChatDeltas.Placed::delta).toList();
  }

  private static List<Choice> choices(List<Delta> deltas) {
    ChatChoices choices = new ChatChoices();
    deltas.forEach(choices::add);
    return choices.build();
  }

  private static String event(String choices) {
    return "data: {'choices':[" + choices + "]}\n\n";
  }

  private static byte[] bytes(String text) {
    return text.replace('\'', '"').getBytes(UTF_8);
  }
}
