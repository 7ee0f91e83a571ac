package dev.oneflight.server.net;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class LoopsTest {
  @Test
  void aBurstOfConnectionsIsAcceptedInOneTurn() throws Exception {
    CompletableFuture<Integer> firstTurn = new CompletableFuture<>();
    try (Loops loops = new Loops()) {
      Channel listener =
          new ServerBootstrap()
              .group(loops.group())
              .channelFactory(loops.servers())
              .option(ChannelOption.AUTO_READ, false)
              .handler(
                  new ChannelInboundHandlerAdapter() {
                    private int accepted;

                    @Override
                    public void channelRead(ChannelHandlerContext context, Object connection) {
                      accepted++;
                      context.fireChannelRead(connection);
                    }

                    @Override
                    public void channelReadComplete(ChannelHandlerContext context) {
                      firstTurn.complete(accepted);
                    }
                  })
              .childHandler(new Ignore())
              .bind(InetAddress.getLoopbackAddress(), 0)
              .sync()
              .channel();
      InetSocketAddress address = (InetSocketAddress) listener.localAddress();
      for (int i = 0; i < 100; i++) {
        new Socket(address.getAddress(), address.getPort()).close();
      }

      listener.config().setAutoRead(true);

      assertThat(firstTurn.get(30, TimeUnit.SECONDS)).isGreaterThan(90);
    }
  }

  private static final class Ignore extends ChannelInboundHandlerAdapter {
    @Override
    public boolean isSharable() {
      return true;
    }
  }
}
