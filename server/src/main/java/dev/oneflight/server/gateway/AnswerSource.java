package dev.oneflight.server.gateway;

import java.util.Locale;

/** How a caller came by its flight. */
public enum AnswerSource {
  UPSTREAM,
  JOINED,
  CACHE,
  STALE,
  REPLAY;

  private final String label = name().toLowerCase(Locale.ROOT);

  public String label() {
    return label;
  }
}
