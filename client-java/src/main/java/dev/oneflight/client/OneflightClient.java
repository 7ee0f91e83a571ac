package dev.oneflight.client;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.common.util.concurrent.MoreExecutors;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.CompleteResponse;
import dev.oneflight.v1.CompletionServiceGrpc;
import dev.oneflight.v1.ExplainRequest;
import dev.oneflight.v1.ExplainResponse;
import dev.oneflight.v1.InvalidateRequest;
import dev.oneflight.v1.WatchRequest;
import dev.oneflight.v1.WatchResponse;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.TlsChannelCredentials;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A client of one or more Oneflight nodes. Thread-safe: build one and share it.
 *
 * <p>Every call fails with {@link OneflightException}, and follows the deadline and cancellation of
 * the gRPC {@code Context} that it was made in. A call whose connection breaks goes on, on any
 * node, with the flight that it had. A failure that the server calls retryable is retried after the
 * server's hint.
 */
public final class OneflightClient implements AutoCloseable {
  /** Where no caller's code runs in a callback, the hop to an executor buys nothing. */
  private static final CallOptions BLOCKING =
      CallOptions.DEFAULT.withExecutor(MoreExecutors.directExecutor());

  /** With a count after it, as unique as a UUID for each call, and much cheaper. */
  private static final String CALL_ID_PREFIX = UUID.randomUUID() + "-";

  private static final AtomicLong CALLS = new AtomicLong();

  private final Nodes nodes;
  private final int maxRetries;
  private final Supplier<String> credential;
  private final @Nullable Duration timeout;
  private final boolean generatesKeys;

  private OneflightClient(
      Nodes nodes,
      int maxRetries,
      Supplier<String> credential,
      @Nullable Duration timeout,
      boolean generatesKeys) {
    this.nodes = nodes;
    this.maxRetries = maxRetries;
    this.credential = credential;
    this.timeout = timeout;
    this.generatesKeys = generatesKeys;
  }

  /**
   * Starts a client of these nodes, each a {@code host:port} or a gRPC target. Calls go round robin
   * over the nodes that are up, and over all the addresses that a host name has.
   */
  public static Builder builder(String... addresses) {
    return new Builder(List.of(addresses));
  }

  /** A view on the same connections whose calls, retries included, end within this time. */
  public OneflightClient withTimeout(Duration timeout) {
    return new OneflightClient(nodes, maxRetries, credential, positive(timeout), generatesKeys);
  }

  /** A view on the same connections that calls with another provider key or tenant token. */
  public OneflightClient withCredential(String credential) {
    Objects.requireNonNull(credential, "credential");
    return new OneflightClient(nodes, maxRetries, () -> credential, timeout, generatesKeys);
  }

  /**
   * A view on the same connections that gives each call without an idempotency key a new one, for
   * all its tries. {@link OneflightException#idempotencyKey} has it if the call fails.
   */
  public OneflightClient withIdempotencyKeys() {
    return new OneflightClient(nodes, maxRetries, credential, timeout, true);
  }

  /** Waits for the whole answer. An interrupt cancels the call. */
  public CompleteResponse complete(CompleteRequest request) {
    return completing(request, BLOCKING).await();
  }

  /** The whole answer, later. Cancelling the returned future cancels the call. */
  public CompletableFuture<CompleteResponse> completeAsync(CompleteRequest request) {
    return completing(request, CallOptions.DEFAULT).start();
  }

  /** Starts or joins the request's flight, and reads it live. */
  public Watch watch(CompleteRequest request) {
    return watch(WatchRequest.newBuilder().setRequest(request).build());
  }

  /** Reads a flight by its request, by its fingerprint, or from an offset. */
  public Watch watch(WatchRequest request) {
    return Watch.of(publisher(request, BLOCKING));
  }

  /** As {@link #publish(WatchRequest)}, for the request's flight. */
  public Flow.Publisher<WatchResponse> publish(CompleteRequest request) {
    return publish(WatchRequest.newBuilder().setRequest(request).build());
  }

  /**
   * The events of a {@link Watch}, taken off the network only as the subscriber asks for them. Each
   * subscription is a call of its own.
   */
  public Flow.Publisher<WatchResponse> publish(WatchRequest request) {
    return publisher(request, CallOptions.DEFAULT);
  }

  /** Within 1 s of returning, no node serves what the request names. */
  public void invalidate(InvalidateRequest request) {
    Tries tries = tries(BLOCKING, CompleteRequest.getDefaultInstance());
    new Unary<>(tries, CompletionServiceGrpc.getInvalidateMethod(), request).await();
  }

  /** Says how a request would be treated, or where two differ, without calling the provider. */
  public ExplainResponse explain(ExplainRequest request) {
    Tries tries = tries(BLOCKING, CompleteRequest.getDefaultInstance());
    return new Unary<>(tries, CompletionServiceGrpc.getExplainMethod(), request).await();
  }

  /** Cancels the calls that are running and closes the connections, for every view too. */
  @Override
  public void close() {
    nodes.close();
  }

  private Unary<CompleteRequest, CompleteResponse> completing(
      CompleteRequest request, CallOptions options) {
    CompleteRequest marked = marked(request);
    return new Unary<>(tries(options, marked), CompletionServiceGrpc.getCompleteMethod(), marked);
  }

  private Flow.Publisher<WatchResponse> publisher(WatchRequest request, CallOptions options) {
    return subscriber -> {
      Objects.requireNonNull(subscriber, "subscriber");
      WatchRequest marked =
          request.hasRequest()
              ? request.toBuilder().setRequest(marked(request.getRequest())).build()
              : request;
      new WatchCall(tries(options, marked.getRequest()), new Place(marked), subscriber).start();
    };
  }

  /** Adds what lets the server tell a retry of this call from a new call. */
  private CompleteRequest marked(CompleteRequest request) {
    CompleteRequest.Builder marked = request.toBuilder();
    if (request.getCallId().isEmpty()) {
      marked.setCallId(CALL_ID_PREFIX + CALLS.incrementAndGet());
    }
    if (generatesKeys && request.getIdempotencyKey().isEmpty()) {
      marked.setIdempotencyKey(UUID.randomUUID().toString());
    }
    return marked.build();
  }

  private Tries tries(CallOptions options, CompleteRequest request) {
    CallOptions timed =
        timeout == null
            ? options
            : options.withDeadlineAfter(NANOSECONDS.convert(timeout), NANOSECONDS);
    return new Tries(nodes, timed, credential.get(), maxRetries, request);
  }

  private static Duration positive(Duration timeout) {
    checkArgument(timeout.compareTo(Duration.ZERO) > 0, "timeout must be above 0: %s", timeout);
    return timeout;
  }

  /** The settings of a client. Not thread-safe. */
  public static final class Builder {
    /** Twice the server's default limit on an answer. */
    private static final int MAX_MESSAGE_BYTES = 128 << 20;

    private final List<String> addresses;
    private ChannelCredentials security = InsecureChannelCredentials.create();
    private Supplier<String> credential = () -> "";
    private @Nullable Duration timeout;
    private int maxRetries = 3;
    private Consumer<ManagedChannelBuilder<?>> tuning = channel -> {};

    private Builder(List<String> addresses) {
      checkArgument(!addresses.isEmpty(), "name at least one node, such as localhost:50051");
      for (String address : addresses) {
        checkArgument(
            !address.isBlank() && !address.matches("(?i)https?://.*|[^/]*,.*"),
            "\"%s\" is not one host:port or gRPC target",
            address);
      }
      this.addresses = addresses;
    }

    /** The provider's key, or a tenant's token where the server names tenants. */
    public Builder credential(String credential) {
      Objects.requireNonNull(credential, "credential");
      return credential(() -> credential);
    }

    /** A credential that changes. It is asked for once a call, on the calling thread. */
    public Builder credential(Supplier<String> credential) {
      this.credential = Objects.requireNonNull(credential, "credential");
      return this;
    }

    /** Uses TLS with the JVM's trusted certificates. The default is plain text. */
    public Builder tls() {
      return tls(TlsChannelCredentials.create());
    }

    /** Uses TLS with a trust store or a client certificate: see {@link TlsChannelCredentials}. */
    public Builder tls(ChannelCredentials security) {
      this.security = Objects.requireNonNull(security, "security");
      return this;
    }

    /** The time for a whole call, retries included. By default only the server's limits apply. */
    public Builder timeout(Duration timeout) {
      this.timeout = positive(timeout);
      return this;
    }

    /**
     * How often a call is retried after a failure, and how often in a row it reconnects without
     * getting any further. The default is 3.
     */
    public Builder maxRetries(int maxRetries) {
      checkArgument(maxRetries >= 0, "maxRetries must be 0 or more: %s", maxRetries);
      this.maxRetries = maxRetries;
      return this;
    }

    /** Has the last word on each node's channel: interceptors, executor, message size. */
    public Builder channel(Consumer<ManagedChannelBuilder<?>> tuning) {
      this.tuning = this.tuning.andThen(tuning);
      return this;
    }

    /** Does not block, and succeeds while the nodes are down. */
    public OneflightClient build() {
      Nodes nodes = new Nodes(addresses.stream().map(this::open).toList());
      return new OneflightClient(nodes, maxRetries, credential, timeout, false);
    }

    private ManagedChannel open(String address) {
      ManagedChannelBuilder<?> channel =
          Grpc.newChannelBuilder(address.strip(), security)
              .defaultLoadBalancingPolicy("round_robin")
              // gRPC's retries would multiply ours, and cannot resume a stream.
              .disableRetry()
              .maxInboundMessageSize(MAX_MESSAGE_BYTES)
              // Finds a connection that died in silence while its flight can still be resumed.
              .keepAliveTime(20, SECONDS)
              .keepAliveTimeout(10, SECONDS);
      tuning.accept(channel);
      return channel.build();
    }
  }
}
