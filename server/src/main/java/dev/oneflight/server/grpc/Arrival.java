package dev.oneflight.server.grpc;

import dev.oneflight.server.gateway.Trip;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import org.jspecify.annotations.Nullable;

/**
 * Charges a request's bytes to the budget as they arrive. gRPC shows a message only once it is
 * whole, by when many large ones could have filled the memory.
 */
final class Arrival extends ServerStreamTracer {
  static final Factory FACTORY =
      new Factory() {
        @Override
        public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
          return new Arrival();
        }
      };

  private static final Context.Key<Arrival> KEY = Context.key("oneflight-arrival");

  private @Nullable Trip trip;

  /** Call it while the call is being started. */
  static void chargeTo(Trip trip) {
    KEY.get().trip = trip;
  }

  @Override
  public Context filterContext(Context context) {
    return context.withValue(KEY, this);
  }

  @Override
  public void inboundWireSize(long bytes) {
    Trip charged = trip;
    if (charged != null && !charged.isOver()) {
      charged.step(() -> charged.reserve(bytes));
    }
  }
}
