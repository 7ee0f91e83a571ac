package dev.oneflight.system.observe;

import dev.oneflight.system.TestNode;
import java.util.Arrays;
import java.util.List;

/** Oneflight's own series, from one or more nodes. */
record Scrape(List<String> lines) {
  static Scrape of(List<TestNode> nodes) {
    return new Scrape(
        nodes.stream()
            .flatMap(node -> node.admin("/metrics").body().lines())
            .filter(line -> line.startsWith("oneflight_"))
            .toList());
  }

  /** Sums a metric over the series that have these labels, such as "source=cache". */
  long sum(String metric, String... labels) {
    return (long)
        lines.stream()
            .filter(line -> line.matches("oneflight_" + metric + "[{ ].*"))
            .filter(line -> Arrays.stream(labels).allMatch(label -> has(line, label)))
            .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
            .sum();
  }

  private static boolean has(String line, String label) {
    return line.contains(label.replace("=", "=\"") + "\"");
  }
}
