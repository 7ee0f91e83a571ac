package dev.oneflight.server.upstream;

import dev.oneflight.server.common.Refusal;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpContentDecompressor;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One HTTP/1.1 connection to a provider, which carries one exchange at a time. */
final class Connection extends ChannelInboundHandlerAdapter {
  private static final int HEAD_BYTES = 64 * 1024;

  private final Channel channel;
  private final Pool pool;

  private @Nullable Exchange exchange;
  private boolean sent;
  private boolean reusable;
  private boolean interim;
  private boolean bodiless;
  private long idleSince;

  /** Takes over a channel that has been dialled. */
  static Connection on(Channel channel, Pool pool) {
    Connection connection = new Connection(channel, pool);
    channel.pipeline().addLast(new HttpRequestEncoder(), connection.new Decoder(), connection);
    return connection;
  }

  private Connection(Channel channel, Pool pool) {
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
    FullHttpRequest message = next.takeMessage();
    bodiless = message.method().equals(HttpMethod.HEAD);
    // A failed write is not reported here: the provider may have answered 413 and then closed.
    channel.writeAndFlush(message).addListener(write -> sent = write.isSuccess());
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

  private final class Decoder extends HttpResponseDecoder {
    Decoder() {
      super(
          new HttpDecoderConfig().setMaxHeaderSize(HEAD_BYTES).setMaxChunkSize(Integer.MAX_VALUE));
    }

    /** Called once a reply's headers are read, before they are passed on. */
    @Override
    protected boolean isContentAlwaysEmpty(HttpMessage head) {
      // Added only when it is needed, because every event of a stream would pass through it.
      ChannelPipeline pipeline = channel.pipeline();
      String transfer = head.headers().get(HttpHeaderNames.TRANSFER_ENCODING, "chunked");
      boolean encoded =
          head.headers().contains(HttpHeaderNames.CONTENT_ENCODING)
              || !transfer.equalsIgnoreCase("chunked");
      if (encoded && pipeline.get(HttpContentDecompressor.class) == null) {
        pipeline.addAfter(pipeline.context(this).name(), null, new HttpContentDecompressor(0));
      }
      return bodiless || super.isContentAlwaysEmpty(head);
    }
  }
}
