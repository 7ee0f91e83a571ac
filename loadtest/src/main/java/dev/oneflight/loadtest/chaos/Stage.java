package dev.oneflight.loadtest.chaos;

import static com.google.common.util.concurrent.Uninterruptibles.sleepUninterruptibly;

import dev.oneflight.loadtest.caller.Caller;
import dev.oneflight.loadtest.caller.Doors;
import dev.oneflight.loadtest.rig.Deployment;
import dev.oneflight.loadtest.rig.Loops;
import dev.oneflight.loadtest.rig.NodeProcess;
import dev.oneflight.loadtest.rig.Scrape;
import dev.oneflight.server.common.Units;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;

/** Three nodes, Redis, the provider and the callers' connections, kept warm from round to round. */
final class Stage implements AutoCloseable {
  static final int NODES = 3;
  static final Duration DRAIN = Duration.ofSeconds(8);

  /** Longer than any wait that the nodes' config allows, behind any two faults. */
  static final Duration PATIENCE = Duration.ofSeconds(30);

  private static final int NARROW_WINDOW = 16 << 10;
  private static final Duration PULSE = Duration.ofMillis(250);
  private static final Duration STARVATION = Duration.ofSeconds(1);
  private static final Pattern TROUBLE = Pattern.compile(" ERROR |^\\tat ");
  private static final String CONFIG =
      """
      policies:
        default: {ttl: %s, linger: %s, negative_ttl: {busy: %s, broken: %3$s}}
        uncached: {base: default, ttl: 0s}
        impatient: {base: default, max_wait: %s}
      limits: {provider_silence: 3s, key_ttl: 60s}
      """
          .formatted(
              Units.format(Topic.TTL),
              Units.format(Topic.LINGER),
              Units.format(Topic.NEGATIVE_TTL),
              Units.format(Topic.WAIT_WINDOW));

  final Deployment deployment;
  final EventLoop loop;
  final Timeline timeline = new Timeline();

  private final EventLoopGroup loops;
  private final List<Doors> wide = new ArrayList<>();
  private final List<Doors> narrow = new ArrayList<>();
  private final Set<Integer> avoided = ConcurrentHashMap.newKeySet();
  private final AtomicInteger rounds = new AtomicInteger();
  private volatile boolean closed;

  Stage(List<String> jvmFlags) {
    deployment = Deployment.start(NODES, CONFIG, jvmFlags, "--drain", Units.format(DRAIN));
    loops = Loops.start("callers", 1);
    loop = loops.next();
    for (int i = 0; i < NODES; i++) {
      int node = i;
      wide.add(Doors.of(loop, node(node), Doors.WIDE));
      narrow.add(Doors.of(loop, node(node), NARROW_WINDOW));
      awaitRedis(node);
      Thread pulse = new Thread(() -> feelPulse(node), "pulse");
      pulse.setDaemon(true);
      pulse.start();
    }
  }

  NodeProcess node(int node) {
    return deployment.nodes().get(node);
  }

  int nextRound() {
    return rounds.incrementAndGet();
  }

  /** Readers that stall have a gRPC connection apart, or they would fill the others' window. */
  Caller doors(int node, boolean stalls) {
    return (stalls ? narrow : wide).get(node);
  }

  /** As a load balancer would. */
  int pickNode(SplittableRandom random) {
    int node = random.nextInt(NODES);
    int other = (node + random.nextInt(1, NODES)) % NODES;
    return avoided.contains(node) ? other : node;
  }

  void avoid(int node) {
    avoided.add(node);
  }

  void readmit(int node) {
    wide.get(node).grpc().reconnect();
    narrow.get(node).grpc().reconnect();
    avoided.remove(node);
  }

  /** Waits until the node says that it reaches Redis. False if it never does. */
  boolean awaitRedis(int node) {
    return await(() -> Scrape.of(node(node)).value("oneflight_redis_up") == 1);
  }

  static boolean await(BooleanSupplier condition) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        return false;
      }
      sleepUninterruptibly(Duration.ofMillis(200));
    }
    return true;
  }

  /** Prints each node's first logged error, if it has one. No fault is a reason for an error. */
  boolean logsAreClean(PrintWriter out) {
    boolean clean = true;
    for (int i = 0; i < NODES; i++) {
      List<String> trouble =
          node(i).log().lines().dropWhile(TROUBLE.asPredicate().negate()).limit(15).toList();
      if (!trouble.isEmpty()) {
        clean = false;
        out.printf("%nNode %d logged an error:%n%s%n", i, String.join("\n", trouble));
      }
    }
    return clean;
  }

  @Override
  public void close() {
    closed = true;
    wide.forEach(Doors::close);
    narrow.forEach(Doors::close);
    Loops.stop(loops);
    deployment.close();
  }

  /**
   * A busy machine can stop a node, or this JVM and with it the node's link to Redis, as surely as
   * the schedule can. A late answer from the admin port shows either.
   */
  private void feelPulse(int node) {
    while (!closed) {
      long due = System.nanoTime() + PULSE.toNanos();
      sleepUninterruptibly(PULSE);
      Scrape.page(node(node), "/healthz");
      long now = System.nanoTime();
      if (now - due > STARVATION.toNanos()) {
        timeline.windows.add(
            new Timeline.Window(
                Fault.STARVED, node, due - PULSE.toNanos(), now + STARVATION.toNanos()));
      }
    }
  }
}
