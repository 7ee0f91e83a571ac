package dev.oneflight.server.grpc;

import dev.oneflight.v1.Choice;
import dev.oneflight.v1.Delta;
import dev.oneflight.v1.ToolCall;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Puts deltas together into whole choices. Not thread-safe. */
public final class ChatChoices {
  private final Map<Integer, Draft> drafts = new TreeMap<>();

  public void add(Delta delta) {
    drafts.computeIfAbsent(delta.getChoice(), unused -> new Draft()).add(delta);
  }

  /** The choices so far, in the order of their index. */
  public List<Choice> build() {
    return drafts.values().stream().map(Draft::build).toList();
  }

  private static final class Draft {
    private final StringBuilder text = new StringBuilder();
    private final StringBuilder reasoning = new StringBuilder();
    private final StringBuilder refusal = new StringBuilder();
    private final List<Call> calls = new ArrayList<>();
    private final Map<Integer, Call> openCalls = new HashMap<>();
    private String finishReason = "";

    void add(Delta delta) {
      text.append(delta.getText());
      reasoning.append(delta.getReasoning());
      refusal.append(delta.getRefusal());
      if (!delta.getFinishReason().isEmpty()) {
        finishReason = delta.getFinishReason();
      }
      for (ToolCall fragment : delta.getToolCallsList()) {
        Call call = openCalls.get(fragment.getIndex());
        if (call == null || call.isFollowedBy(fragment)) {
          call = new Call();
          calls.add(call);
          openCalls.put(fragment.getIndex(), call);
        }
        call.add(fragment);
      }
    }

    Choice build() {
      Choice.Builder choice =
          Choice.newBuilder()
              .setText(text.toString())
              .setReasoning(reasoning.toString())
              .setRefusal(refusal.toString())
              .setFinishReason(finishReason);
      for (Call call : calls) {
        choice
            .addToolCallsBuilder()
            .setId(call.id)
            .setName(call.name)
            .setArguments(call.arguments.toString());
      }
      return choice.build();
    }
  }

  private static final class Call {
    private final StringBuilder arguments = new StringBuilder();
    private String id = "";
    private String name = "";

    /** Some servers give every call the same index. Others repeat the id in every fragment. */
    boolean isFollowedBy(ToolCall fragment) {
      return !name.isEmpty()
          && !fragment.getName().isEmpty()
          && !fragment.getId().isEmpty()
          && !fragment.getId().equals(id);
    }

    void add(ToolCall fragment) {
      id = id.isEmpty() ? fragment.getId() : id;
      name = name.isEmpty() ? fragment.getName() : name;
      arguments.append(fragment.getArguments());
    }
  }
}
