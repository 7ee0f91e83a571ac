package dev.oneflight.server.api;

import static dev.oneflight.server.api.ReplyJson.filled;
import static dev.oneflight.server.api.ReplyJson.text;

import com.fasterxml.jackson.databind.JsonNode;
import dev.oneflight.server.common.Failure;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Recognises the errors that providers report under status 200. */
final class ProviderErrors {
  /** Where an error says what kind it is, the most exact first. */
  private static final List<String> KIND_KEYS = List.of("status_code", "code", "status", "type");

  /** Finish reasons of a generation that the provider cut: OpenRouter's, vLLM's and DeepSeek's. */
  private static final Set<String> CUT_SHORT =
      Set.of("error", "abort", "insufficient_system_resource");

  private ProviderErrors() {}

  static boolean isError(JsonNode json) {
    if (filled(json, "error")
        || filled(json.path("x_groq"), "error")
        || text(json, "type").equals("error")
        || text(json, "object").equals("error")
        || text(json, "type").equals("response.failed")
        || text(json, "status").equals("failed")
        || text(json.path("response"), "status").equals("failed")
        || (json.size() == 1 && filled(json, "detail"))) {
      return true;
    }
    for (JsonNode choice : json.path("choices")) {
      if (filled(choice, "error") || CUT_SHORT.contains(text(choice, "finish_reason"))) {
        return true;
      }
    }
    return false;
  }

  /** The message is our own: a provider's can quote the prompt or the key. */
  static Failure failure(JsonNode json, byte[] body) {
    for (JsonNode error :
        List.of(
            json.path("error"),
            json.path("response").path("error"),
            json.path("choices").path(0).path("error"),
            json)) {
      for (String key : KIND_KEYS) {
        int status = status(error.path(key));
        if (status != 0) {
          return Failure.ofProvider(
              status, "the provider's reply reports an error that stands for " + status, body);
        }
      }
    }
    return Failure.ofProvider(0, "the provider's reply reports an error", body);
  }

  private static int status(JsonNode kind) {
    int number = kind.asInt();
    if (number >= 400 && number <= 599) {
      return number;
    }
    return switch (kind.asText().toLowerCase(Locale.ROOT)) {
      case "invalid_request_error",
          "invalid_prompt",
          "context_length_exceeded",
          "content_filter",
          "badrequesterror" ->
          400;
      case "authentication_error", "invalid_api_key" -> 401;
      case "billing_error" -> 402;
      case "permission_error" -> 403;
      case "not_found_error", "model_not_found" -> 404;
      case "conflict_error" -> 409;
      case "request_too_large" -> 413;
      case "rate_limit_error",
          "rate_limit_exceeded",
          "ratelimitreached",
          "too_many_requests",
          "slow_down",
          "insufficient_quota" ->
          429;
      case "api_error", "server_error", "internal_error", "internal_server_error" -> 500;
      case "server_is_overloaded", "service_unavailable_error" -> 503;
      case "timeout_error" -> 504;
      case "overloaded_error" -> 529;
      default -> 0;
    };
  }
}
