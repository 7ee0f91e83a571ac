package dev.oneflight.server.redis;

import com.google.common.net.HostAndPort;
import dev.oneflight.server.common.StartupException;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.ClientSetInfoConfig;
import redis.clients.jedis.Connection;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.exceptions.JedisConnectionException;

/** Opens connections as the URL says. Thread-safe; opening blocks, up to the time-out. */
final class Dialer {
  private final int timeoutMillis;
  private final @Nullable SSLSocketFactory tls;
  private final JedisClientConfig server;
  private final JedisClientConfig sentinel;

  /** A connection that any thread can cut, even while a write to it is stuck. */
  record Line(Connection connection, Socket socket) implements AutoCloseable {
    @Override
    public void close() {
      cut(socket);
    }
  }

  Dialer(RedisUrl url) {
    timeoutMillis = (int) url.timeout().toMillis();
    tls = url.tls() == null ? null : trust(url.tls());
    server = config(url.login(), url.database());
    sentinel = config(url.sentinelLogin(), 0);
  }

  Line server(HostAndPort address) {
    return open(address, server);
  }

  Line sentinel(HostAndPort address) {
    return open(address, sentinel);
  }

  private Line open(HostAndPort address, JedisClientConfig config) {
    Socket socket = connect(address);
    try {
      Socket wire = tls == null ? socket : secure(tls, socket, address);
      return new Line(new Connection(() -> wire, config), socket);
    } catch (IOException e) {
      cut(socket);
      throw new JedisConnectionException(e);
    } catch (RuntimeException e) {
      cut(socket);
      throw e;
    }
  }

  private Socket connect(HostAndPort address) {
    IOException failure = null;
    try {
      for (InetAddress host : InetAddress.getAllByName(address.getHost())) {
        Socket socket = new Socket();
        try {
          socket.setTcpNoDelay(true);
          socket.setKeepAlive(true);
          // A reset, so that commands which timed out are not delivered long afterwards.
          socket.setSoLinger(true, 0);
          socket.setSoTimeout(timeoutMillis);
          socket.connect(new InetSocketAddress(host, address.getPort()), timeoutMillis);
          return socket;
        } catch (IOException e) {
          cut(socket);
          failure = e;
        }
      }
    } catch (IOException e) {
      failure = e;
    }
    throw new JedisConnectionException(failure);
  }

  private static Socket secure(SSLSocketFactory tls, Socket socket, HostAndPort address)
      throws IOException {
    SSLSocket secure =
        (SSLSocket) tls.createSocket(socket, address.getHost(), address.getPort(), true);
    SSLParameters parameters = secure.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    secure.setSSLParameters(parameters);
    secure.startHandshake();
    return secure;
  }

  private static void cut(Socket socket) {
    try {
      socket.close();
    } catch (IOException ignored) {
      // It is being thrown away.
    }
  }

  private JedisClientConfig config(RedisUrl.Login login, int database) {
    return DefaultJedisClientConfig.builder()
        .resp2()
        .user(login.user())
        .password(login.password())
        .database(database)
        .socketTimeoutMillis(timeoutMillis)
        .clientSetInfoConfig(ClientSetInfoConfig.DISABLED)
        .build();
  }

  private static SSLSocketFactory trust(RedisUrl.Tls files) {
    try {
      SslContextBuilder builder = SslContextBuilder.forClient().sslProvider(SslProvider.JDK);
      if (files.ca() != null) {
        builder.trustManager(new File(files.ca()));
      }
      if (files.cert() != null && files.key() != null) {
        builder.keyManager(new File(files.cert()), new File(files.key()));
      }
      return ((JdkSslContext) builder.build()).context().getSocketFactory();
    } catch (IOException | IllegalArgumentException e) {
      throw new StartupException("cannot use the Redis URL's TLS files: " + e.getMessage(), e);
    }
  }
}
