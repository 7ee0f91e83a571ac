package dev.oneflight.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.loadtest.sim.Tokens;
import dev.oneflight.system.Grpc;
import dev.oneflight.system.TestNode;
import dev.oneflight.v1.CompleteResponse;
import dev.oneflight.v1.CompletionServiceGrpc;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** gRPC polices pings by its own clock, so this takes real time. */
class KeepAliveTest {
  @Test
  void aClientThatPingsEveryTenSecondsOutlastsALongSilence() {
    // With gRPC's defaults the server hangs up by the fourth ping.
    try (SimProvider provider =
            SimProvider.start().answer(Reply.ok().delay(Duration.ofSeconds(43)));
        TestNode node = TestNode.with("--upstream", provider.url()).start()) {
      ManagedChannel channel =
          NettyChannelBuilder.forAddress("127.0.0.1", node.node().grpcPort())
              .usePlaintext()
              .keepAliveTime(10, TimeUnit.SECONDS)
              .build();
      try {
        CompleteResponse reply =
            CompletionServiceGrpc.newBlockingStub(channel).complete(Grpc.chat("q").build());

        assertThat(reply.getChoices(0).getText()).isEqualTo(Tokens.text(1, 5));
      } finally {
        channel.shutdownNow();
      }
    }
  }
}
