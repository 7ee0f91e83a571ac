package dev.oneflight.server.identity;

import com.google.common.base.Splitter;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What to do at each place in a body: a tree of paths. A path is dotted keys, with "[]" for every
 * item of an array. Once built, it never changes.
 */
final class Shape {
  /** Any place that no path names: everything there counts, order too. */
  static final Shape PLAIN = new Shape();

  private final Map<String, Shape> members = new HashMap<>();
  private @Nullable Shape items;
  private boolean envelope;
  private boolean dropped;

  private Shape() {}

  /**
   * Builds the shape of a body, whose top level is always an envelope.
   *
   * @param envelopes objects whose key order does not count
   * @param dropped members that do not count
   */
  static Shape of(Collection<String> envelopes, Collection<String> dropped) {
    Shape root = new Shape();
    root.envelope = true;
    envelopes.forEach(path -> root.grow(path).envelope = true);
    dropped.forEach(path -> root.grow(path).dropped = true);
    return root;
  }

  /** The first key of a path. */
  static String topField(String path) {
    return Splitter.on('.').splitToList(path).get(0).replace("[]", "");
  }

  Shape member(String key) {
    return members.getOrDefault(key, PLAIN);
  }

  Shape items() {
    return items == null ? PLAIN : items;
  }

  boolean envelope() {
    return envelope;
  }

  boolean dropped() {
    return dropped;
  }

  private Shape grow(String path) {
    Shape at = this;
    for (String step : Splitter.on('.').split(path)) {
      String key = step.replace("[]", "");
      at = at.members.computeIfAbsent(key, unused -> new Shape());
      for (int arrays = (step.length() - key.length()) / 2; arrays > 0; arrays--) {
        if (at.items == null) {
          at.items = new Shape();
        }
        at = at.items;
      }
    }
    return at;
  }
}
