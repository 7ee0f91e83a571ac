package dev.oneflight.system.node;

import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.system.FakeClock;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.TestNode;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;

/** A node on a fake clock, in front of a provider that the test drives by hand. */
abstract class OneNode {
  final FakeClock clock = new FakeClock();
  final SimProvider provider = SimProvider.manual();
  final TestNode node =
      TestNode.with("--upstream", provider.url()).config("{}").clock(clock).start();
  final Grpc grpc = node.grpc();

  static <T> List<T> times(int count, Supplier<T> make) {
    return Stream.generate(make).limit(count).toList();
  }

  @AfterEach
  void stop() {
    try (provider) {
      node.close();
    }
  }
}
