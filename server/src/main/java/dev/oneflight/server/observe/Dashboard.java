package dev.oneflight.server.observe;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.common.io.Resources;
import dev.oneflight.server.observe.AdminServer.Reply;
import java.io.IOException;
import java.util.Base64;

/** The page at /: its three source files in one reply, and a policy that lets only them run. */
final class Dashboard {
  private Dashboard() {}

  static Reply page() throws IOException {
    String style = source("dashboard.css");
    String script = source("dashboard.js");
    String html =
        source("dashboard.html")
            .replace("<style></style>", "<style>" + style + "</style>")
            .replace("</script>", script + "</script>");
    return new Reply(
        200,
        "text/html; charset=utf-8",
        html.getBytes(UTF_8),
        "; connect-src 'self'; img-src data:; style-src %s; script-src %s"
            .formatted(hash(style), hash(script)));
  }

  // A browser hashes an inline source after it has turned CRLF, as Git can write it, into LF.
  private static String source(String name) throws IOException {
    return Resources.toString(Resources.getResource(Dashboard.class, name), UTF_8)
        .replace("\r\n", "\n");
  }

  private static String hash(String source) {
    byte[] hash = Hashing.sha256().hashString(source, UTF_8).asBytes();
    return "'sha256-" + Base64.getEncoder().encodeToString(hash) + "'";
  }
}
