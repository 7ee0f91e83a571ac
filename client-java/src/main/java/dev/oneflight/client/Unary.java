package dev.oneflight.client;

import com.google.common.base.Throwables;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** A call with one reply, through all its tries. Use it once. */
final class Unary<Q, R> {
  private final Tries tries;
  private final MethodDescriptor<Q, R> method;
  private final Q request;
  private final CompletableFuture<R> result = new CompletableFuture<>();

  Unary(Tries tries, MethodDescriptor<Q, R> method, Q request) {
    this.tries = tries;
    this.method = method;
    this.request = request;
  }

  /** Ending the future from outside, as cancel and orTimeout do, cancels the call. */
  CompletableFuture<R> start() {
    send();
    return result;
  }

  R await() {
    try {
      return start().get();
    } catch (InterruptedException e) {
      result.cancel(false);
      Thread.currentThread().interrupt();
      throw tries.cancelled("the thread was interrupted");
    } catch (ExecutionException e) {
      if (e.getCause() instanceof OneflightException failure) {
        throw failure.thrownHere();
      }
      Throwables.throwIfUnchecked(e.getCause() == null ? e : e.getCause());
      throw new IllegalStateException(e);
    }
  }

  private void send() {
    if (result.isDone()) {
      return;
    }
    try {
      ClientCall<Q, R> call = tries.send(method, request, new Reply());
      // One more than is due, so that gRPC reads on to the status.
      call.request(2);
      result.whenComplete(
          (reply, error) -> {
            if (error != null) {
              call.cancel("the caller gave up", null);
            }
          });
    } catch (RuntimeException e) {
      // An interceptor can throw, and on a retry no caller is there to catch it.
      result.completeExceptionally(e);
    }
  }

  private final class Reply extends ClientCall.Listener<R> {
    private @Nullable R reply;

    @Override
    public void onMessage(R message) {
      reply = message;
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      if (status.isOk() && reply != null) {
        result.complete(reply);
      } else if (!result.isDone()) {
        OneflightException failure = tries.failure(status, trailers);
        if (!tries.retry(failure, Unary.this::send)) {
          result.completeExceptionally(failure);
        }
      }
    }
  }
}
