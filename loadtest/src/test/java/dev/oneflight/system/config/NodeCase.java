package dev.oneflight.system.config;

import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.loadtest.sim.Tokens;
import dev.oneflight.server.gateway.Door;
import dev.oneflight.system.FakeClock;
import dev.oneflight.system.TestNode;
import dev.oneflight.system.config.Ask.Result;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A provider, and a node on a fake clock that each test configures and starts. */
abstract class NodeCase {
  /** Runs a test once for each door. */
  @Retention(RetentionPolicy.RUNTIME)
  @ParameterizedTest
  @EnumSource(Door.class)
  @interface ThroughBothDoors {}

  final SimProvider provider = SimProvider.start();
  final FakeClock clock = new FakeClock();
  TestNode node = TestNode.with().clock(clock);

  @AfterEach
  void stop() {
    try (provider) {
      node.close();
    }
  }

  /** Starts the node with this config, and the provider as its only upstream. */
  void start(String yaml) {
    node.env("ONEFLIGHT_UPSTREAM", provider.url()).config(yaml).start();
  }

  /** Sends requests through the two doors in turn, without waiting. */
  List<Supplier<Result>> burst(int callers, IntFunction<Ask> request) {
    return IntStream.range(0, callers)
        .mapToObj(i -> request.apply(i).send(i % 2 == 0 ? Door.HTTP : Door.GRPC, node))
        .toList();
  }

  String outcome(Ask ask, Door door) {
    return ask.via(door, node).outcome();
  }

  static List<Result> results(List<Supplier<Result>> calls) {
    return calls.stream().map(Supplier::get).toList();
  }

  /** What the provider says, unprompted, in its call with this number. */
  static String answer(int call) {
    return Tokens.text(call, 5);
  }
}
