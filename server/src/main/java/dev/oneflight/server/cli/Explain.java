package dev.oneflight.server.cli;

import static dev.oneflight.server.analysis.ReportText.printable;
import static java.util.Objects.requireNonNull;

import dev.oneflight.server.analysis.Field;
import dev.oneflight.server.analysis.Layout;
import dev.oneflight.server.common.Partition;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.common.StartupException;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.Policy;
import dev.oneflight.server.identity.Explainer;
import dev.oneflight.server.identity.Unshared;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The explain command. */
@Command(
    name = "explain",
    description = "Say whether a request would be shared, or where two requests differ.",
    sortOptions = false)
final class Explain implements Runnable {
  @SuppressWarnings("NullAway.Init") // Set by picocli.
  @Spec
  private CommandSpec spec;

  @Parameters(
      index = "0",
      paramLabel = "REQUEST",
      description = "A file with a request body or one line of a log, or - for standard input.")
  private String file = "-";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "OTHER",
      description = "A second request, to compare with the first.")
  private @Nullable String otherFile;

  @Option(
      names = "--tenant",
      paramLabel = "NAME",
      description = "The tenant of a request that names none. Default: a caller with no key.")
  private String tenant = "#anonymous";

  @Option(
      names = "--scope",
      paramLabel = "TEXT",
      description = "The scope of a request that names none.")
  private String scope = "";

  @Mixin private RequestFlags flags = new RequestFlags();

  @Override
  public void run() {
    Config config = flags.config();
    PrintWriter out = spec.commandLine().getOut();
    Explainer first = read(file, config);
    if (otherFile == null) {
      describe(file, first, out);
      return;
    }
    Explainer other = read(otherFile, config);
    describe(file, first, out);
    describe(otherFile, other, out);
    List<String> differences = first.differences(other);
    if (!differences.isEmpty()) {
      out.println("They would not share a call. They differ at:");
      differences.forEach(path -> out.println("  " + printable(path)));
    } else if (first.unshared() == null && other.unshared() == null) {
      out.println("They are the same request, and would share one call.");
    } else {
      out.println("They are the same request, but would not share a call.");
    }
  }

  private Explainer read(String name, Config config) {
    Layout layout = flags.layout();
    int maxSize = config.limits().requestSize();
    try (InputStream in = RequestFlags.open(name)) {
      byte[] bytes = in.readNBytes(maxSize);
      if (in.read() >= 0) {
        throw Refusal.invalid("it is longer than limits.request_size");
      }
      Layout.Entry entry = layout.read(bytes);
      Partition partition =
          new Partition(
              entry.fields().getOrDefault(Field.TENANT, tenant),
              entry.fields().getOrDefault(Field.SCOPE, scope));
      Policy policy = requireNonNull(config.policies().get(config.defaultPolicy()));
      return new Explainer(
          new Explainer.Subject(entry.request(), partition, policy, Policy.Share.AUTO), config);
    } catch (IOException | Refusal e) {
      throw new StartupException(name + ": " + e.getMessage());
    }
  }

  private static void describe(String name, Explainer request, PrintWriter out) {
    List<String> ignored = request.ignored();
    out.println(name);
    out.println("  fingerprint  " + request.identity().fingerprint().hex());
    out.println("  api          " + request.subject().request().api().name());
    out.println("  upstream     " + request.identity().upstream().name());
    out.println("  policy       " + request.subject().policy().name());
    out.println(
        "  ignored      "
            + (ignored.isEmpty() ? "nothing" : printable(String.join(", ", ignored))));
    out.println("  shared       " + sharing(request.unshared()));
  }

  private static String sharing(@Nullable Unshared reason) {
    if (reason == null) {
      return "yes";
    }
    String remedy = reason.remedy().isEmpty() ? "no setting" : reason.remedy();
    return "no (" + reason.label() + "); " + remedy + " would share it";
  }
}
