package dev.oneflight.server.http;

import dev.oneflight.server.gateway.Gateway;
import dev.oneflight.server.net.Loops;
import dev.oneflight.server.upstream.ProviderClient;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.ssl.SslContext;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** The HTTP/1.1 door: a drop-in base URL for the providers' SDKs. */
public final class HttpDoor {
  /** The most that a request's headers may take, and its first line. */
  static final int HEAD_BYTES = 64 * 1024;

  private final ChannelGroup connections = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE);
  private final Channel listener;
  private volatile boolean draining;

  public HttpDoor(
      InetSocketAddress address,
      @Nullable SslContext tls,
      Gateway gateway,
      ProviderClient providers,
      Loops loops)
      throws IOException {
    HttpDecoderConfig decoder =
        new HttpDecoderConfig()
            .setMaxInitialLineLength(HEAD_BYTES)
            .setMaxHeaderSize(HEAD_BYTES)
            .setMaxChunkSize(Integer.MAX_VALUE);
    ChannelFuture bound =
        new ServerBootstrap()
            .group(loops.group())
            .channelFactory(loops.servers())
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    connections.add(channel);
                    if (tls != null) {
                      channel.pipeline().addLast(tls.newHandler(channel.alloc()));
                    }
                    channel
                        .pipeline()
                        .addLast(
                            new HttpRequestDecoder(decoder),
                            new HttpConnection(channel, gateway, providers, () -> draining));
                  }
                })
            .bind(address)
            .awaitUninterruptibly();
    if (!bound.isSuccess()) {
      throw new IOException(bound.cause());
    }
    listener = bound.channel();
  }

  public int port() {
    return ((InetSocketAddress) listener.localAddress()).getPort();
  }

  /** Takes no new connections, and has each reply close its own, so that callers move on. */
  public void drain() {
    draining = true;
    stopListening();
  }

  public void stopListening() {
    listener.close().awaitUninterruptibly();
  }

  /** Whether every reply has been handed to the network. */
  public boolean isFlushed() {
    return connections.stream()
        .allMatch(
            channel ->
                !channel.isActive()
                    || channel.bytesBeforeUnwritable()
                        >= channel.config().getWriteBufferHighWaterMark());
  }
}
