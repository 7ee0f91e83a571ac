package dev.oneflight.server.identity;

import java.util.Locale;

/** Why a request makes a provider call of its own. */
public enum Unshared {
  SAMPLED("share: always in the policy, or the header Oneflight-Share: always"),
  SIDE_EFFECTS(""),
  CALLER("leaving out Oneflight-Share: never"),
  NO_STORE("leaving out Cache-Control: no-store"),
  POLICY("share: auto in the policy"),
  OBSERVE("share: auto in the policy");

  private final String remedy;
  private final String label = name().toLowerCase(Locale.ROOT);

  Unshared(String remedy) {
    this.remedy = remedy;
  }

  /** The name in replies and metrics. */
  public String label() {
    return label;
  }

  /** What would share such a request; empty if nothing would. */
  public String remedy() {
    return remedy;
  }
}
