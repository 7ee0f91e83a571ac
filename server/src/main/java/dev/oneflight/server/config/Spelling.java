package dev.oneflight.server.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.IntStream;

/** Says what a mistyped word was probably meant to be. */
final class Spelling {
  private Spelling() {}

  /** Such as "unknown key 'tll'; did you mean 'ttl'?". */
  static String unknown(String kind, String word, Collection<String> known) {
    String typed = word.toLowerCase(Locale.ROOT);
    String hint =
        known.stream()
            .filter(name -> name.contains(typed) || distance(typed, name) <= 1 + typed.length() / 4)
            .min(Comparator.comparingInt(name -> distance(typed, name)))
            .map(name -> "did you mean '" + name + "'?")
            .orElseGet(() -> "expected one of: " + String.join(", ", known));
    return "unknown " + kind + " '" + word + "'; " + hint;
  }

  /** Levenshtein distance. */
  private static int distance(String a, String b) {
    int[] row = IntStream.rangeClosed(0, b.length()).toArray();
    for (int i = 0; i < a.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 0; j < b.length(); j++) {
        int swap = diagonal + (a.charAt(i) == b.charAt(j) ? 0 : 1);
        diagonal = row[j + 1];
        row[j + 1] = Math.min(swap, Math.min(row[j], diagonal) + 1);
      }
    }
    return row[b.length()];
  }
}
