package dev.oneflight.system.clients;

import static dev.oneflight.system.clients.Watches.assertFails;
import static dev.oneflight.system.clients.Watches.question;
import static dev.oneflight.system.clients.Watches.rest;
import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.client.OneflightClient;
import dev.oneflight.client.OneflightException.Reason;
import dev.oneflight.loadtest.rig.SelfSigned;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.loadtest.sim.Tokens;
import dev.oneflight.system.TestNode;
import io.grpc.TlsChannelCredentials;
import java.nio.file.Path;
import javax.net.ssl.SSLHandshakeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClientTlsTest {
  @Test
  void callsOnlyANodeWhoseCertificateItTrusts(@TempDir Path directory) throws Exception {
    SelfSigned identity = SelfSigned.create(directory);
    try (SimProvider provider = SimProvider.start();
        TestNode node =
            TestNode.with(
                    "--upstream=" + provider.url(),
                    "--tls-cert=" + identity.cert(),
                    "--tls-key=" + identity.key())
                .start()) {
      var builder = OneflightClient.builder("localhost:" + node.node().grpcPort()).maxRetries(0);
      try (OneflightClient plain = builder.build();
          OneflightClient wary = builder.tls().build()) {
        assertFails(Reason.CONNECTION_FAILED, () -> plain.complete(question().build()));
        assertThat(assertFails(Reason.CONNECTION_FAILED, () -> wary.complete(question().build())))
            .hasCauseInstanceOf(SSLHandshakeException.class);
      }
      builder.tls(
          TlsChannelCredentials.newBuilder().trustManager(identity.cert().toFile()).build());
      try (OneflightClient client = builder.build()) {
        assertThat(rest(client.watch(question().build()))).isEqualTo(Tokens.text(1, 5));
      }
    }
  }
}
