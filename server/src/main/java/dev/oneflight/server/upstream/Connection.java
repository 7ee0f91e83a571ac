package dev.oneflight.server.upstream;

import dev.oneflight.server.common.Refusal;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One HTTP/1.1 connection to a provider, which carries one exchange at a time. */
final class Connection extends ChannelInboundHandlerAdapter {
  private final Channel channel;
  private final Pool pool;

  private @Nullable Exchange exchange;
  private boolean sent;
  private boolean reusable;
  private boolean interim;
  private long idleSince;

  Connection(Channel channel, Pool pool) {
    this.channel = channel;
    this.pool = pool;
  }

  void send(Exchange next) {
    if (next.isOver()) {
      rest();
      return;
    }
    exchange = next;
    sent = false;
    next.sentOn(this);
    // A failed write is not reported here: the provider may have answered 413 and then closed.
    channel.writeAndFlush(next.takeMessage()).addListener(write -> sent = write.isSuccess());
  }

  void read(boolean more) {
    channel.config().setAutoRead(more);
  }

  void close() {
    exchange = null;
    channel.close();
  }

  boolean isOpen() {
    return channel.isActive();
  }

  long idleSince() {
    return idleSince;
  }

  private void rest() {
    idleSince = System.nanoTime();
    pool.put(this);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    try {
      if (exchange == null) {
        close();
      } else if (message instanceof HttpObject part && part.decoderResult().isSuccess()) {
        receive(exchange, part);
      } else {
        exchange.broken("it was cut short, or is not HTTP");
      }
    } finally {
      ReferenceCountUtil.release(message);
    }
  }

  private void receive(Exchange current, HttpObject part) {
    if (part instanceof HttpResponse response) {
      interim = response.status().code() < 200;
      reusable = HttpUtil.isKeepAlive(response);
      if (!interim) {
        current.head(response);
      }
    }
    if (part instanceof HttpContent content && !interim) {
      if (content.content().isReadable()) {
        current.data(content.content());
      }
      if (part instanceof LastHttpContent && !current.isOver()) {
        exchange = null;
        if (reusable && sent) {
          read(true);
          rest();
        } else {
          close();
        }
        current.ended();
      }
    }
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    if (exchange != null) {
      exchange.flush();
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    if (exchange != null) {
      exchange.broken("the connection closed");
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (exchange == null) {
      close();
    } else if (cause instanceof IOException || cause instanceof DecoderException) {
      exchange.broken(Dialer.describe(cause));
    } else {
      exchange.fail(Refusal.failureOf(cause));
    }
  }
}
