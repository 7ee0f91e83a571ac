package dev.oneflight.system.config;

import com.google.protobuf.util.Durations;
import dev.oneflight.server.gateway.Door;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.Http;
import dev.oneflight.system.TestNode;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.CompleteResponse;
import dev.oneflight.v1.Flight;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** One chat request, which is the same request through either door. */
final class Ask {
  private final String question;
  private final CompleteRequest.Builder typed;
  private final List<String> members = new ArrayList<>();
  private final List<String> headers = new ArrayList<>();
  private final List<String> metadata = new ArrayList<>();
  private String model = "m";

  /**
   * How a request ended.
   *
   * @param outcome the source, such as "cache", or the reason of a failure, such as "FORBIDDEN"
   * @param text the answer, or all that the caller was told of the failure
   */
  record Result(String outcome, String text, String flight, String fingerprint) {}

  Ask(String question) {
    this.question = question;
    this.typed = Grpc.chat(question);
  }

  Ask model(String name) {
    model = name;
    typed.getChatBuilder().setModel(name);
    return this;
  }

  /** One more member of the body. */
  Ask with(String name, String json) {
    members.add("\"" + name + "\":" + json);
    typed.getChatBuilder().setExtraJson("{" + String.join(",", members) + "}");
    return this;
  }

  Ask temperature(double value) {
    typed.getChatBuilder().setTemperature(value);
    return this;
  }

  Ask token(String token) {
    return header("authorization", "Bearer " + token);
  }

  /** An HTTP header, or gRPC metadata. */
  Ask header(String name, String value) {
    metadata.addAll(List.of(name, value));
    return http(name, value);
  }

  Ask policy(String name) {
    typed.setPolicy(name);
    return http("Oneflight-Policy", name);
  }

  Ask scope(String scope) {
    typed.setScope(scope);
    return scope.isEmpty() ? this : http("Oneflight-Scope", scope);
  }

  Ask key(String key) {
    typed.setIdempotencyKey(key);
    return key.isEmpty() ? this : http("Idempotency-Key", key);
  }

  Ask maxWait(Duration wait) {
    typed.setMaxWait(Durations.fromMillis(wait.toMillis()));
    return http("Oneflight-Max-Wait", wait.toMillis() + "ms");
  }

  Ask maxAge(Duration age) {
    typed.setMaxAge(Durations.fromMillis(age.toMillis()));
    return http("Cache-Control", "max-age=" + age.toSeconds());
  }

  /** Sends the request and waits for its end. */
  Result via(Door door, TestNode node) {
    return send(door, node).get();
  }

  /** Sends the request. The supplier waits for its end, once. */
  Supplier<Result> send(Door door, TestNode node) {
    if (door == Door.HTTP) {
      Http call = node.chat(body(), headers.toArray(String[]::new));
      return () -> resultOf(call);
    }
    Grpc caller = node.grpc(metadata.toArray(String[]::new));
    CompletableFuture<CompleteResponse> call = caller.complete(typed);
    return () -> {
      try (caller) {
        return call.handle((reply, error) -> error == null ? resultOf(reply) : resultOf(error))
            .join();
      }
    };
  }

  private Ask http(String name, String value) {
    headers.addAll(List.of(name, value));
    return this;
  }

  private String body() {
    List<String> more = new ArrayList<>(members);
    if (typed.getChat().hasTemperature()) {
      more.add("\"temperature\":" + typed.getChat().getTemperature());
    }
    return Http.stream(question, more.toArray(String[]::new))
        .replace("\"model\":\"m\"", "\"model\":\"" + model + "\"");
  }

  private static Result resultOf(Http call) {
    try (call) {
      return call.status() == 200
          ? new Result(
              call.source(),
              call.text(),
              call.header("Oneflight-Flight"),
              call.header("Oneflight-Fingerprint"))
          : new Result(call.header("Oneflight-Reason"), call.body(), "", "");
    }
  }

  private static Result resultOf(CompleteResponse reply) {
    Flight flight = reply.getFlight();
    String source = flight.getSource().name().replace("SOURCE_", "").toLowerCase(Locale.ROOT);
    return new Result(
        source, reply.getChoices(0).getText(), flight.getId(), flight.getFingerprint());
  }

  private static Result resultOf(Throwable error) {
    return new Result(Grpc.reason((StatusRuntimeException) error), error.getMessage(), "", "");
  }
}
