package dev.oneflight.loadtest.sim;

import dev.oneflight.loadtest.rig.Loops;
import dev.oneflight.loadtest.rig.SelfSigned;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * An LLM provider on a loopback port that speaks real HTTP and SSE. Thread-safe.
 *
 * <p>By itself it answers Chat Completions, Responses, Messages and Embeddings as a {@link Reply}
 * says. In manual mode each {@link Call} waits for a test to take it with {@link #next} and drive
 * it. The mode can change at any time.
 */
public final class SimProvider implements AutoCloseable {
  private static final int REQUEST_BYTES = 256 << 20;

  private final EventLoopGroup loops = Loops.start("sim-provider", 1);
  private final Counts counts = new Counts();
  private final BlockingQueue<Call> held = new LinkedBlockingQueue<>();
  private final Queue<Reply> scripted = new ConcurrentLinkedQueue<>();
  private final @Nullable SslContext tls;
  private final int port;
  private volatile Consumer<Call> handler = call -> call.play(Reply.ok());

  /** Starts on a free port, answering {@link Reply#ok}. */
  public static SimProvider start() {
    return start(0);
  }

  public static SimProvider start(int port) {
    return new SimProvider(port, null);
  }

  /** Starts on a free port, in manual mode. */
  public static SimProvider manual() {
    return start().hold();
  }

  /** Starts on a free port, with HTTPS. */
  public static SimProvider startTls(SelfSigned identity) {
    try {
      return new SimProvider(
          0,
          SslContextBuilder.forServer(identity.cert().toFile(), identity.key().toFile()).build());
    } catch (SSLException e) {
      throw new IllegalArgumentException("Cannot use " + identity.cert(), e);
    }
  }

  private SimProvider(int port, @Nullable SslContext tls) {
    this.tls = tls;
    Channel server =
        new ServerBootstrap()
            .group(loops)
            .channel(Loops.serverChannel())
            .option(ChannelOption.SO_BACKLOG, 8192)
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    accept(channel);
                  }
                })
            .bind("127.0.0.1", port)
            .syncUninterruptibly()
            .channel();
    this.port = ((InetSocketAddress) server.localAddress()).getPort();
  }

  public int port() {
    return port;
  }

  /** The base URL, such as "http://127.0.0.1:41234/v1". */
  public String url() {
    return (tls == null ? "http" : "https") + "://127.0.0.1:" + port + "/v1";
  }

  /** Answers every later call in this way. */
  public SimProvider answer(Reply reply) {
    return handle(call -> call.play(reply));
  }

  /** Chooses a reply for each later call. The function runs on an event loop. */
  public SimProvider answer(Function<Call, Reply> choice) {
    return handle(call -> call.play(choice.apply(call)));
  }

  /** Answers the next calls with these replies, one each, and then goes on as before. */
  public SimProvider answerNext(Reply... replies) {
    scripted.addAll(List.of(replies));
    return this;
  }

  /** Manual mode: every later call waits for {@link #next}. */
  public SimProvider hold() {
    return handle(held::add);
  }

  /** Gives every later call to this code, on an event loop. */
  public SimProvider handle(Consumer<Call> code) {
    handler = code;
    return this;
  }

  /** Takes the oldest held call. Throws if none comes within 30 s. */
  public Call next() {
    try {
      Call call = held.poll(30, TimeUnit.SECONDS);
      if (call == null) {
        throw new IllegalStateException("No call reached the provider after call " + calls());
      }
      return call;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  /** Requests received. */
  public long calls() {
    return counts.numbers.get();
  }

  /** Calls that have not ended. */
  public long openCalls() {
    return counts.open.sum();
  }

  /** Connections accepted. */
  public long connections() {
    return counts.connections.sum();
  }

  /** Calls whose connection the peer closed before the reply ended. */
  public long closedEarly() {
    return counts.closedEarly.sum();
  }

  /** Input tokens billed, by the answers that were finished. */
  public long inputTokens() {
    return counts.inputTokens.sum();
  }

  /** Output tokens billed, by the answers that were finished. */
  public long outputTokens() {
    return counts.outputTokens.sum();
  }

  @Override
  public void close() {
    Loops.stop(loops);
  }

  private void accept(Channel channel) {
    counts.connections.increment();
    if (tls != null) {
      channel.pipeline().addLast(tls.newHandler(channel.alloc()));
    }
    HttpObjectAggregator whole = new HttpObjectAggregator(REQUEST_BYTES);
    whole.setMaxCumulationBufferComponents(Integer.MAX_VALUE);
    channel
        .pipeline()
        .addLast(new HttpRequestDecoder(1 << 16, 1 << 17, 1 << 20), whole, new Connection());
  }

  private final class Connection extends SimpleChannelInboundHandler<FullHttpRequest> {
    private @Nullable Call current;

    @Override
    protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
      if (request.decoderResult().isFailure()) {
        context.close();
        return;
      }
      counts.open.increment();
      Call call = new Call(context.channel(), request, counts);
      current = call;
      Reply next = scripted.poll();
      if (next == null) {
        handler.accept(call);
      } else {
        call.play(next);
      }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      if (current != null) {
        current.settle(Call.End.CLOSED_BY_PEER);
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      // Peers reset connections and refuse certificates on purpose; anything else is a bug here.
      if (cause instanceof RuntimeException && !(cause.getCause() instanceof SSLException)) {
        context.fireExceptionCaught(cause);
      }
      context.close();
    }
  }
}
