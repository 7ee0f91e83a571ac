package dev.oneflight.server.upstream;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import dev.oneflight.server.common.StartupException;
import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in either letter case. Loopback never goes by proxy. */
final class Proxies {
  private final @Nullable URI https;
  private final @Nullable URI http;
  private final List<String> exceptions;

  Proxies(Map<String, String> env) {
    https = proxy(env, "HTTPS_PROXY");
    http = proxy(env, "HTTP_PROXY");
    exceptions =
        Splitter.onPattern("[,\\s]+")
            .omitEmptyStrings()
            .splitToList(variable(env, "NO_PROXY").toLowerCase(Locale.ROOT));
  }

  /** The proxy for a URL's host and port; null to connect directly. */
  @Nullable URI pick(String urlHost, int port, boolean tls) {
    String host = urlHost.toLowerCase(Locale.ROOT);
    InetAddress address =
        InetAddresses.isUriInetAddress(host) ? InetAddresses.forUriString(host) : null;
    boolean direct =
        host.equals("localhost")
            || (address != null && address.isLoopbackAddress())
            || exceptions.stream().anyMatch(entry -> matches(entry, host, port, address));
    return direct ? null : tls ? https : http;
  }

  private static boolean matches(
      String entry, String host, int port, @Nullable InetAddress address) {
    List<String> cidr = Splitter.on('/').splitToList(entry);
    if (address != null && InetAddresses.isInetAddress(cidr.get(0))) {
      InetAddress network = InetAddresses.forString(cidr.get(0));
      int width = network.getAddress().length * Byte.SIZE;
      Integer bits = cidr.size() == 1 ? Integer.valueOf(width) : Ints.tryParse(cidr.get(1));
      return bits != null
          && bits >= 0
          && bits <= width
          && new IpSubnetFilterRule(network, bits, IpFilterRuleType.ACCEPT)
              .matches(new InetSocketAddress(address, port));
    }
    String domain = entry.replaceFirst("^\\*?\\.", "").replaceFirst(":" + port + "$", "");
    return entry.equals("*") || host.equals(domain) || host.endsWith("." + domain);
  }

  private static String variable(Map<String, String> env, String name) {
    return env.getOrDefault(name.toLowerCase(Locale.ROOT), env.getOrDefault(name, "")).strip();
  }

  private static @Nullable URI proxy(Map<String, String> env, String name) {
    String value = variable(env, name);
    if (value.isEmpty()) {
      return null;
    }
    String wrong = name + " must be a URL such as http://proxy.example:3128";
    try {
      URI url = new URI(value.contains("://") ? value : "http://" + value);
      if (url.getHost() == null || !url.getScheme().equalsIgnoreCase("http")) {
        throw new StartupException(wrong);
      }
      return url;
    } catch (URISyntaxException e) {
      throw new StartupException(wrong, e);
    }
  }
}
