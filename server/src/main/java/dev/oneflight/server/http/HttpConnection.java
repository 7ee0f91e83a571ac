package dev.oneflight.server.http;

import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.gateway.Gateway;
import dev.oneflight.server.upstream.ProviderClient;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One caller's connection. It serves a request at a time, and keeps reading to notice a hang-up.
 */
final class HttpConnection extends ChannelInboundHandlerAdapter {
  private static final long CHECK_SECONDS = 30;

  /** Longer than load balancers keep an idle connection, so that they close it first. */
  private static final long IDLE_CHECKS = Duration.ofMinutes(15).toSeconds() / CHECK_SECONDS;

  /** For a request that stops arriving, and for the end of a reply that is not being read. */
  private static final long STALLED_CHECKS = 2;

  private final Channel channel;
  private final Gateway gateway;
  private final ProviderClient providers;
  private final BooleanSupplier draining;
  private final ArrayDeque<Object> pipelined = new ArrayDeque<>(0);

  private @Nullable HttpCall call;
  private @Nullable Future<?> checks;
  private int quietChecks;
  private boolean closing;

  HttpConnection(
      Channel channel, Gateway gateway, ProviderClient providers, BooleanSupplier draining) {
    this.channel = channel;
    this.gateway = gateway;
    this.providers = providers;
    this.draining = draining;
  }

  Channel channel() {
    return channel;
  }

  boolean isDraining() {
    return draining.getAsBoolean();
  }

  /** The call has been read to its end, and its reply written. */
  void next(boolean keepAlive) {
    call = null;
    quietChecks = 0;
    if (!keepAlive) {
      closing = true;
      channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    } else if (!pipelined.isEmpty()) {
      channel.eventLoop().execute(this::servePipelined);
    }
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    checks =
        channel
            .eventLoop()
            .scheduleAtFixedRate(this::check, CHECK_SECONDS, CHECK_SECONDS, TimeUnit.SECONDS);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    quietChecks = 0;
    if (pipelined.isEmpty() && canTake()) {
      take(message);
    } else {
      pipelined.add(message);
      channel.config().setAutoRead(false);
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    if (channel.isWritable()) {
      quietChecks = 0;
      // As a task: this event fires inside a flush, and other connections deserve their turn.
      channel.eventLoop().execute(this::writable);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    if (checks != null) {
      checks.cancel(false);
    }
    if (call != null) {
      call.hungUp();
    }
    pipelined.forEach(ReferenceCountUtil::release);
    pipelined.clear();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (!(cause instanceof IOException || cause instanceof DecoderException)) {
      Refusal.log(cause);
    }
    channel.close();
  }

  // Replies that the caller does not read must not pile up behind each other.
  private boolean canTake() {
    return call == null ? channel.isWritable() || !channel.isActive() : call.isReceiving();
  }

  private void take(Object message) {
    try {
      if (message instanceof HttpRequest request && !closing) {
        call = new HttpCall(this, gateway, providers, request);
        call.begin();
      }
      if (message instanceof HttpContent content && call != null) {
        call.content(content);
      }
    } finally {
      ReferenceCountUtil.release(message);
    }
  }

  private void writable() {
    if (call != null) {
      call.writable();
    } else {
      servePipelined();
    }
  }

  private void servePipelined() {
    while (!pipelined.isEmpty() && canTake()) {
      take(pipelined.remove());
    }
    channel.config().setAutoRead(pipelined.isEmpty());
  }

  // While a call is being answered, the gateway's own limits apply.
  private void check() {
    boolean stalled = call == null ? !channel.isWritable() || closing : call.isReceiving();
    if (++quietChecks > (stalled ? STALLED_CHECKS : IDLE_CHECKS) && (stalled || call == null)) {
      channel.close();
    }
  }
}
