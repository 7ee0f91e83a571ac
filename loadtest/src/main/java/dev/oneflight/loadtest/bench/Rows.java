package dev.oneflight.loadtest.bench;

import java.util.List;
import java.util.stream.Stream;

/** Every row, in the order of the table. */
final class Rows {
  private Rows() {}

  static List<Row> all() {
    return Stream.of(
            RequestRows.rows(),
            ObserveRows.rows(),
            KeyRows.rows(),
            StreamRows.rows(),
            PathRows.rows(),
            ClusterRows.rows(),
            CommandRows.rows(),
            ClientRows.rows())
        .flatMap(List::stream)
        .toList();
  }
}
