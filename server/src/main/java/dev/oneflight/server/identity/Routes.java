package dev.oneflight.server.identity;

import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.Upstream;

/** Chooses an upstream by model. */
public final class Routes {
  private Routes() {}

  /** The first upstream whose models match. Throws a {@link Refusal} if there is none. */
  public static Upstream upstreamFor(Config config, String model) {
    for (Upstream upstream : config.upstreams()) {
      if (upstream.models().isEmpty()
          || upstream.models().stream().anyMatch(pattern -> matches(pattern, model))) {
        return upstream;
      }
    }
    throw new Refusal(
        Reason.NO_UPSTREAM,
        model.isEmpty()
            ? "the request names no model, and every upstream lists its models"
            : "no upstream's models match the request's model");
  }

  /** Whether all of {@code model} matches a pattern in which "*" stands for any text. */
  public static boolean matches(String pattern, String model) {
    String[] pieces = pattern.split("\\*", -1);
    if (pieces.length == 1 || !model.startsWith(pieces[0])) {
      return pattern.equals(model);
    }
    int at = pieces[0].length();
    for (int i = 1; i < pieces.length - 1; i++) {
      int found = model.indexOf(pieces[i], at);
      if (found < 0) {
        return false;
      }
      at = found + pieces[i].length();
    }
    String last = pieces[pieces.length - 1];
    return model.length() - last.length() >= at && model.endsWith(last);
  }
}
