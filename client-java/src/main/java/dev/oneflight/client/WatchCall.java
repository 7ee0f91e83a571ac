package dev.oneflight.client;

import com.google.common.math.LongMath;
import dev.oneflight.client.OneflightException.Reason;
import dev.oneflight.v1.CompletionServiceGrpc;
import dev.oneflight.v1.WatchRequest;
import dev.oneflight.v1.WatchResponse;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.SynchronizationContext;
import java.time.Duration;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/**
 * One watch, through all its tries.
 *
 * <p>Nothing is buffered here: gRPC is asked for no more messages than the subscriber has asked
 * for, so HTTP/2 flow control holds the rest in the server. The subscriber, gRPC and the retry
 * timer all come in through {@code serial}, which guards every field and signals the subscriber one
 * event at a time, with no lock held.
 */
final class WatchCall implements Flow.Subscription {
  /** The most to ask gRPC for at once. */
  private static final int WINDOW = 1024;

  /** A stream that stayed up this long got further, even if its flight was silent. */
  private static final long HEALTHY_NANOS = Duration.ofSeconds(1).toNanos();

  private final Tries tries;
  private final Place place;
  private final Flow.Subscriber<? super WatchResponse> subscriber;
  private final SynchronizationContext serial =
      new SynchronizationContext((thread, error) -> fail(error));

  private @Nullable ClientCall<WatchRequest, WatchResponse> call;
  private long demand;

  /** What the present try was asked for and has not sent. Never above demand. */
  private int asked;

  /** How many nodes in a row did not know the flight. */
  private int strangers;

  private boolean ended;

  WatchCall(Tries tries, Place place, Flow.Subscriber<? super WatchResponse> subscriber) {
    this.tries = tries;
    this.place = place;
    this.subscriber = subscriber;
  }

  void start() {
    serial.execute(() -> subscriber.onSubscribe(this));
    sendNext();
  }

  @Override
  public void request(long n) {
    serial.execute(
        () -> {
          if (n <= 0) {
            fail(new IllegalArgumentException("non-positive subscription request: " + n));
            return;
          }
          demand = LongMath.saturatedAdd(demand, n);
          ask();
        });
  }

  @Override
  public void cancel() {
    serial.execute(this::end);
  }

  OneflightException cancelled(String why) {
    return tries.cancelled(why);
  }

  private void sendNext() {
    serial.execute(
        () -> {
          if (!ended) {
            call = tries.send(CompletionServiceGrpc.getWatchMethod(), place.request(), new Try());
            asked = 0;
            ask();
          }
        });
  }

  /** Asks in batches, because each request is a hop to the event loop. */
  private void ask() {
    int wanted = (int) Math.min(demand, WINDOW);
    if (call != null && asked < wanted && asked <= wanted / 2) {
      call.request(wanted - asked);
      asked = wanted;
    }
  }

  private void deliver(WatchResponse event) {
    if (ended) {
      return;
    }
    asked--;
    if (!event.hasAttached()) {
      tries.gotFurther();
      strangers = 0;
    }
    if (place.advance(event)) {
      demand--;
      subscriber.onNext(event);
    }
    if (event.hasDone()) {
      // The answer is whole, whatever becomes of the stream's status.
      ended = true;
      call = null;
      subscriber.onComplete();
    }
    ask();
  }

  private boolean recover(OneflightException failure) {
    Reason reason = failure.reason();
    if (reason == Reason.CONNECTION_FAILED || reason == Reason.SLOW_READER) {
      return tries.reconnect(failure, this::sendNext);
    }
    boolean lost = reason == Reason.FLIGHT_NOT_FOUND;
    // While Redis is down, only the node that leads a flight knows it.
    if (lost && ++strangers < tries.nodeCount() && tries.reconnect(failure, this::sendNext)) {
      return true;
    }
    if (place.canStartOver()) {
      boolean wasResuming = place.hasFlight();
      place.startOver();
      strangers = 0;
      return (lost && wasResuming)
          ? tries.startOver(failure, this::sendNext)
          : tries.retry(failure, this::sendNext);
    }
    // These two can be the node's trouble and not the flight's, and a resume costs nothing.
    return (reason == Reason.OVERLOADED || reason == Reason.STORE_UNAVAILABLE)
        && tries.reconnect(failure, this::sendNext);
  }

  private void fail(Throwable error) {
    if (!ended) {
      end();
      subscriber.onError(error);
    }
  }

  private void end() {
    ended = true;
    if (call != null) {
      call.cancel("the caller gave up", null);
      call = null;
    }
  }

  private final class Try extends ClientCall.Listener<WatchResponse> {
    private boolean answered;
    private long answeredAt;

    @Override
    public void onHeaders(Metadata headers) {
      answered = true;
      answeredAt = System.nanoTime();
    }

    @Override
    public void onMessage(WatchResponse event) {
      serial.execute(() -> deliver(event));
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      serial.execute(
          () -> {
            call = null;
            if (ended) {
              return;
            }
            OneflightException failure = tries.failure(status, trailers);
            if (failure.reason() == Reason.CONNECTION_FAILED
                && answered
                && System.nanoTime() - answeredAt >= HEALTHY_NANOS) {
              tries.gotFurther();
            }
            if (!recover(failure)) {
              fail(failure);
            }
          });
    }
  }
}
