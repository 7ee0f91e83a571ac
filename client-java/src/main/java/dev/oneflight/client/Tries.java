package dev.oneflight.client;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.base.CharMatcher;
import dev.oneflight.client.OneflightException.Reason;
import dev.oneflight.v1.CompleteRequest;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The tries of one logical call: which node each goes to, and whether and when another follows.
 * Tries never overlap, so one thread uses this at a time.
 */
final class Tries {
  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
  private static final CharMatcher PRINTABLE = CharMatcher.inRange(' ', '~');

  /** A longer hint is the caller's to act on. */
  private static final Duration LONGEST_HINT = Duration.ofSeconds(60);

  private final Nodes nodes;
  private final CallOptions options;
  private final String credential;
  private final int maxRetries;
  private final CompleteRequest request;
  private final Context context = Context.current();

  private int node = -1;

  /** Never reset, because each of these retries can be a provider call. */
  private int failures;

  /** Reconnections since the call last got further. */
  private int breaks;

  Tries(
      Nodes nodes,
      CallOptions options,
      String credential,
      int maxRetries,
      CompleteRequest request) {
    this.nodes = nodes;
    this.options = options;
    this.credential = credential.strip();
    this.maxRetries = maxRetries;
    this.request = request;
    checkArgument(
        PRINTABLE.matchesAllOf(this.credential), "the credential must be printable ASCII");
  }

  /** Sends the next try. The caller asks it for messages. */
  <Q, R> ClientCall<Q, R> send(
      MethodDescriptor<Q, R> method, Q message, ClientCall.Listener<R> listener) {
    node = node < 0 ? nodes.next() : nodes.from(node + 1);
    Metadata headers = new Metadata();
    if (!credential.isEmpty()) {
      headers.put(AUTHORIZATION, "Bearer " + credential);
    }
    Context previous = context.attach();
    try {
      ClientCall<Q, R> call = nodes.channel(node).newCall(method, options);
      call.start(listener, headers);
      call.sendMessage(message);
      call.halfClose();
      return call;
    } finally {
      context.detach(previous);
    }
  }

  /** What a try's end means to the caller. */
  OneflightException failure(Status status, Metadata trailers) {
    if (nodes.isClosed()) {
      return cancelled("the client is closed");
    }
    Status cancellation = Contexts.statusFromCancelled(context);
    if (cancellation != null) {
      boolean late = cancellation.getCode() == Status.Code.DEADLINE_EXCEEDED;
      return local(late ? Reason.DEADLINE_EXCEEDED : Reason.CANCELLED, cancellation);
    }
    return OneflightException.of(status, trailers, request.getIdempotencyKey());
  }

  OneflightException cancelled(String why) {
    return local(Reason.CANCELLED, Status.CANCELLED.withDescription(why));
  }

  private OneflightException local(Reason reason, Status status) {
    return OneflightException.of(reason, status, request.getIdempotencyKey());
  }

  /** Sends the request again after a wait, if the failure and the limits allow it. */
  boolean retry(OneflightException failure, Runnable next) {
    if (failure.reason() == Reason.CONNECTION_FAILED) {
      return reconnect(failure, next);
    }
    // A caller who set max_wait asked to give up at that point.
    boolean gaveUp = failure.reason() == Reason.WAIT_TIMEOUT && request.hasMaxWait();
    return failure.retryable() && !gaveUp && after(failures++, failure, next);
  }

  /** Asks for a new flight in place of one that is gone, which can be a provider call. */
  boolean startOver(OneflightException failure, Runnable next) {
    breaks = 0;
    return after(failures++, failure, next);
  }

  /** Goes on with the same flight after a wait, if the limits allow it. */
  boolean reconnect(OneflightException failure, Runnable next) {
    return after(breaks++, failure, next);
  }

  void gotFurther() {
    breaks = 0;
  }

  int nodeCount() {
    return nodes.size();
  }

  private boolean after(int retries, OneflightException failure, Runnable next) {
    Duration hint = failure.retryAfter().orElse(Duration.ZERO);
    if (retries >= maxRetries || hint.compareTo(LONGEST_HINT) > 0) {
      return false;
    }
    Duration wait = hint.plus(backoff(retries));
    if (passes(options.getDeadline(), wait) || passes(context.getDeadline(), wait)) {
      return false;
    }
    CompletableFuture<Boolean> pause = nodes.pause(wait);
    Context.CancellationListener wake = cancelled -> pause.complete(true);
    context.addListener(wake, Runnable::run);
    pause.thenRunAsync(
        () -> {
          context.removeListener(wake);
          next.run();
        });
    return true;
  }

  /** From half to all of 0.1 s, 0.4 s, 1.6 s and then 6.4 s. */
  private static Duration backoff(int retries) {
    long most = 100L << (2 * Math.min(retries, 3));
    return Duration.ofMillis(ThreadLocalRandom.current().nextLong(most / 2, most + 1));
  }

  private static boolean passes(@Nullable Deadline deadline, Duration wait) {
    return deadline != null && deadline.timeRemaining(NANOSECONDS) <= wait.toNanos();
  }
}
