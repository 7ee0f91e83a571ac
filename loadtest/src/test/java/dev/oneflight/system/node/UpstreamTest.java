package dev.oneflight.system.node;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.oneflight.loadtest.rig.SelfSigned;
import dev.oneflight.loadtest.rig.TempDir;
import dev.oneflight.loadtest.sim.Call;
import dev.oneflight.loadtest.sim.SimProvider;
import dev.oneflight.server.common.StartupException;
import dev.oneflight.system.Http;
import dev.oneflight.system.TestNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class UpstreamTest {
  @Test
  void anUpstreamThatIsThisServerFailsAtOnce() throws IOException {
    String port = "" + freePort();
    try (TestNode node =
        TestNode.with("--upstream", "http://127.0.0.1:" + port, "--http-port", port).start()) {
      Http http = node.chat(Http.chat("q"));

      assertThat(http.status()).isEqualTo(508);
      assertThat(http.body()).contains("leads back to Oneflight");
      assertThat(node.send("GET", "/v1/models", new byte[0]).status()).isEqualTo(508);
    }
  }

  @Test
  void anUnreachableProviderIsNamed() throws IOException {
    String address = "127.0.0.1:" + freePort();
    try (TestNode node = TestNode.with("--upstream", "http://" + address).start()) {
      Http http = node.chat(Http.stream("q"));

      assertThat(http.status()).isEqualTo(502);
      assertThat(http.json().at("/error/message").asText()).contains(address, "refused");
    }
  }

  @Test
  void aProviderThatNeverShakesHandsMeetsTheConnectLimit() throws IOException {
    try (ServerSocket silent = listen();
        TestNode node =
            TestNode.with("--upstream", "https://127.0.0.1:" + silent.getLocalPort())
                .config("limits: {provider_connect: 200ms}")
                .start()) {
      assertThat(node.chat(Http.chat("q")).body()).contains("limits.provider_connect");
    }
  }

  @Test
  void aPortInUseIsOneClearLine() throws IOException {
    try (ServerSocket taken = listen();
        TestNode node =
            TestNode.with(
                "--upstream",
                "http://127.0.0.1:" + freePort(),
                "--grpc-port",
                "" + taken.getLocalPort())) {
      assertThatThrownBy(node::start)
          .isInstanceOf(StartupException.class)
          .hasMessageContainingAll("in use", "--grpc-port");
    }
  }

  @Test
  void httpsProxyIsTunnelledThroughAndTheCertificateIsStillChecked() throws Exception {
    try (TempDir directory = TempDir.create();
        ServerSocket proxy = listen()) {
      SelfSigned identity = SelfSigned.create(directory.path());
      try (SimProvider provider = SimProvider.startTls(identity)) {
        List<String> asked = new CopyOnWriteArrayList<>();
        run(() -> tunnel(proxy, provider.port(), asked));
        String config =
            "upstreams: {p: {url: 'https://provider.test/v1', ca_file: '" + identity.cert() + "'}}";
        try (TestNode node =
            TestNode.with()
                .config(config)
                .env("https_proxy", "http://me:secret@127.0.0.1:" + proxy.getLocalPort())
                .start()) {
          // The certificate is for localhost, so reaching it proves the tunnel, and must fail.
          assertThat(node.chat(Http.chat("q")).body())
              .contains("No subject alternative DNS name matching provider.test")
              .doesNotContain("secret");
          assertThat(asked)
              .contains(
                  "CONNECT provider.test:443 HTTP/1.1", "proxy-authorization: Basic bWU6c2VjcmV0");
          assertThat(provider.calls()).isZero();
        }
      }
    }
  }

  @Test
  void httpProxyGetsTheWholeUrl() {
    try (SimProvider proxy = SimProvider.manual();
        TestNode node =
            TestNode.with("--upstream", "http://provider.test:8000")
                .env("HTTP_PROXY", "127.0.0.1:" + proxy.port())
                .start()) {
      Http http = node.chat(Http.chat("q"));
      Call call = proxy.next();
      call.delta("through").finish();

      assertThat(call.path()).isEqualTo("http://provider.test:8000/v1/chat/completions");
      assertThat(http.text()).isEqualTo("through");
    }
  }

  private interface Io {
    void run() throws IOException;
  }

  private static void run(Io task) {
    Thread thread =
        new Thread(
            () -> {
              try {
                task.run();
              } catch (IOException closed) {
                // The test closes its sockets to end these threads.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  private static void tunnel(ServerSocket proxy, int target, List<String> asked)
      throws IOException {
    while (!proxy.isClosed()) {
      Socket client = proxy.accept();
      BufferedReader head =
          new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
      head.lines().takeWhile(line -> !line.isEmpty()).forEach(asked::add);
      Socket server = new Socket(InetAddress.getLoopbackAddress(), target);
      client.getOutputStream().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(UTF_8));
      run(() -> client.getInputStream().transferTo(server.getOutputStream()));
      run(() -> server.getInputStream().transferTo(client.getOutputStream()));
    }
  }

  private static ServerSocket listen() throws IOException {
    return new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = listen()) {
      return socket.getLocalPort();
    }
  }
}
