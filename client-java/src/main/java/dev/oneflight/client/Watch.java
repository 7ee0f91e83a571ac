package dev.oneflight.client;

import com.google.common.base.Throwables;
import dev.oneflight.v1.WatchResponse;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * A flight's events as they happen: {@code attached}, then deltas or raw bytes, then {@code done}.
 * Before any output, {@code attached} can come again with another flight. It ends only after {@code
 * done}: otherwise {@link #hasNext} throws {@link OneflightException}, and the text so far is not a
 * whole answer.
 *
 * <p>One thread reads it, once. Any thread may close it.
 */
public final class Watch implements Iterator<WatchResponse>, AutoCloseable {
  /** How many events, of up to 64 KiB each, wait here for a slow reader. */
  private static final int AHEAD = 16;

  private static final Object CLOSED = new Object();

  /** Events, a Throwable, or CLOSED to wake the reader. */
  private final BlockingQueue<Object> signals = new LinkedBlockingQueue<>();

  private @Nullable WatchCall call;
  private @Nullable Object next;
  private int taken;
  private boolean whole;
  private volatile boolean closed;

  private Watch() {}

  static Watch of(Flow.Publisher<WatchResponse> events) {
    Watch watch = new Watch();
    events.subscribe(watch.new Feed());
    return watch;
  }

  /** This iterator, for a {@code for} loop. */
  public Iterable<WatchResponse> events() {
    return () -> this;
  }

  /** Waits for the next event. An interrupt closes the watch. */
  @Override
  public boolean hasNext() {
    if (whole) {
      return false;
    }
    if (next == null && !closed) {
      try {
        next = signals.take();
      } catch (InterruptedException e) {
        close();
        Thread.currentThread().interrupt();
      }
    }
    if (next instanceof OneflightException failure) {
      throw failure.thrownHere();
    }
    if (next instanceof Throwable error) {
      Throwables.throwIfUnchecked(error);
      throw new IllegalStateException(error);
    }
    if (closed) {
      throw call().cancelled("the watch was closed or its thread was interrupted");
    }
    return true;
  }

  @Override
  public WatchResponse next() {
    if (!hasNext() || !(next instanceof WatchResponse event)) {
      throw new NoSuchElementException();
    }
    next = null;
    whole = event.hasDone();
    if (++taken % (AHEAD / 2) == 0) {
      call().request(AHEAD / 2);
    }
    return event;
  }

  /** Leaves the flight, which goes on for its other readers. A blocked reader gets CANCELLED. */
  @Override
  public void close() {
    closed = true;
    call().cancel();
    signals.add(CLOSED);
  }

  private WatchCall call() {
    return Objects.requireNonNull(call);
  }

  private final class Feed implements Flow.Subscriber<WatchResponse> {
    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      call = (WatchCall) subscription;
      subscription.request(AHEAD);
    }

    @Override
    public void onNext(WatchResponse event) {
      signals.add(event);
    }

    @Override
    public void onError(Throwable error) {
      signals.add(error);
    }

    @Override
    public void onComplete() {
      // The reader stops at the done event.
    }
  }
}
