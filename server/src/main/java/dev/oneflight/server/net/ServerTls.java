package dev.oneflight.server.net;

import dev.oneflight.server.common.StartupException;
import dev.oneflight.server.config.Settings;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.util.function.UnaryOperator;
import javax.net.ssl.SSLException;

/** A door's TLS, from PEM files. */
public final class ServerTls {
  private ServerTls() {}

  /** Throws a start-up error that names the file. {@code protocol} adds what the door needs. */
  public static SslContext of(Settings.Tls tls, UnaryOperator<SslContextBuilder> protocol) {
    try {
      SslContextBuilder builder =
          SslContextBuilder.forServer(tls.cert().toFile(), tls.key().toFile());
      if (tls.clientCa() != null) {
        builder.trustManager(tls.clientCa().toFile()).clientAuth(ClientAuth.REQUIRE);
      }
      return protocol.apply(builder).build();
    } catch (SSLException | IllegalArgumentException e) {
      throw new StartupException("cannot set up TLS: " + e.getMessage(), e);
    }
  }
}
