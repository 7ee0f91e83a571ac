package dev.oneflight.server.upstream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.oneflight.server.common.StartupException;
import java.net.URI;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProxiesTest {
  @ParameterizedTest
  @CsvSource({
    "'', api.example.test, true",
    "*, api.example.test, false",
    "example.test, API.example.test, false",
    "'other.test, .Example.test', api.example.test, false",
    "*.example.test, example.test, false",
    "example.test, badexample.test, true",
    "example.test:443, example.test, false",
    "example.test:8443, example.test, true",
    "192.0.2.0/24, 192.0.2.7, false",
    "192.0.2.0/24, 198.51.100.7, true",
    "192.0.2.0/99, 192.0.2.7, true",
    "2001:db8::/32, [2001:db8::1], false",
    "2001:db8::/32, 192.0.2.7, true",
    "'', localhost, false",
    "'', [::1], false",
  })
  void noProxyNamesTheHostsThatAreReachedDirectly(String noProxy, String host, boolean proxied) {
    Proxies proxies = new Proxies(Map.of("HTTPS_PROXY", "proxy.test:3128", "no_proxy", noProxy));

    assertThat(proxies.pick(host, 443, true))
        .isEqualTo(proxied ? URI.create("http://proxy.test:3128") : null);
    assertThat(proxies.pick(host, 80, false)).isNull();
  }

  @Test
  void aBadProxyIsNamedWithoutItsPassword() {
    assertThatThrownBy(() -> new Proxies(Map.of("HTTPS_PROXY", "socks5://me:secret@proxy.test")))
        .isInstanceOf(StartupException.class)
        .hasMessageContaining("HTTPS_PROXY")
        .hasMessageNotContaining("secret");
  }
}
