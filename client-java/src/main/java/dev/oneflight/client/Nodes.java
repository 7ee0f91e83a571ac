package dev.oneflight.client;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A client's connections. Each node has a channel of its own, so that a retry can choose another
 * node and TLS checks each by its own name. Thread-safe.
 */
final class Nodes {
  private static final long REDIAL_NANOS = Duration.ofMillis(250).toNanos();

  private final List<ManagedChannel> channels;
  private final AtomicInteger turn = new AtomicInteger();
  private final AtomicLong redialled = new AtomicLong(System.nanoTime() - REDIAL_NANOS);
  private final Set<Runnable> wakers = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;

  Nodes(List<ManagedChannel> channels) {
    this.channels = channels;
  }

  int size() {
    return channels.size();
  }

  ManagedChannel channel(int node) {
    return channels.get(node);
  }

  /** The node for a new call. */
  int next() {
    int wanted = Math.floorMod(turn.getAndIncrement(), size());
    int node = from(wanted);
    if (node != wanted) {
      // Uses up the turns of the nodes passed over, or their neighbour would get them all.
      turn.addAndGet(Math.floorMod(node - wanted, size()));
    }
    return node;
  }

  /** The first node from this one on that is connected, else one that is not known to be down. */
  int from(int first) {
    int connecting = -1;
    for (int i = 0; i < size(); i++) {
      int node = (first + i) % size();
      ConnectivityState state = channel(node).getState(true);
      if (state == ConnectivityState.READY) {
        return node;
      }
      if (connecting < 0 && state != ConnectivityState.TRANSIENT_FAILURE) {
        connecting = node;
      }
    }
    if (connecting >= 0) {
      return connecting;
    }
    redial();
    return first % size();
  }

  /** gRPC waits up to two minutes between dials, which would outlast an outage of all nodes. */
  private void redial() {
    long last = redialled.get();
    long now = System.nanoTime();
    if (now - last >= REDIAL_NANOS && redialled.compareAndSet(last, now)) {
      channels.forEach(ManagedChannel::resetConnectBackoff);
    }
  }

  /** Completes after the delay, or as soon as the client closes. */
  CompletableFuture<Boolean> pause(Duration delay) {
    var pause = new CompletableFuture<Boolean>();
    Runnable wake = () -> pause.complete(true);
    wakers.add(wake);
    pause.thenRun(() -> wakers.remove(wake));
    return pause.completeOnTimeout(true, closed ? 0 : delay.toNanos(), NANOSECONDS);
  }

  boolean isClosed() {
    return closed;
  }

  void close() {
    closed = true;
    channels.forEach(ManagedChannel::shutdownNow);
    wakers.forEach(Runnable::run);
  }
}
