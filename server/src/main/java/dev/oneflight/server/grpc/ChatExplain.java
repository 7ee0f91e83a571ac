package dev.oneflight.server.grpc;

import dev.oneflight.server.config.Config;
import dev.oneflight.server.identity.Explainer;
import dev.oneflight.server.identity.Explainer.Subject;
import dev.oneflight.server.identity.Unshared;
import dev.oneflight.v1.ExplainResponse;
import dev.oneflight.v1.Explanation;
import org.jspecify.annotations.Nullable;

/** The answer to the Explain RPC. */
public final class ChatExplain {
  private ChatExplain() {}

  /** Reads whole bodies, so call it off the event loop. Throws a Refusal for a bad request. */
  public static ExplainResponse explain(Subject first, @Nullable Subject second, Config config) {
    Explainer request = new Explainer(first, config);
    ExplainResponse.Builder response = ExplainResponse.newBuilder().setRequest(toProto(request));
    if (second != null) {
      Explainer other = new Explainer(second, config);
      response.setOther(toProto(other)).addAllDifferences(request.differences(other));
    }
    return response.build();
  }

  private static Explanation toProto(Explainer request) {
    Unshared unshared = request.unshared();
    return Explanation.newBuilder()
        .setFingerprint(request.identity().fingerprint().hex())
        .setPolicy(request.subject().policy().name())
        .setUnshared(unshared == null ? "" : unshared.label())
        .setRemedy(unshared == null ? "" : unshared.remedy())
        .addAllIgnored(request.ignored())
        .build();
  }
}
