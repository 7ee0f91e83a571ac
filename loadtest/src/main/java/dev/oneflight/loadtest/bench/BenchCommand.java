package dev.oneflight.loadtest.bench;

import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Measures Oneflight beside its peers. */
@Command(
    name = "bench",
    description = "Measure Oneflight beside Varnish, nginx and LiteLLM.",
    mixinStandardHelpOptions = true)
public final class BenchCommand implements Callable<Integer> {
  @Mixin private Options options = new Options();

  @Option(names = "--only", split = ",", paramLabel = "ROW", description = "Run only these rows.")
  private List<String> only = new ArrayList<>();

  public static void main(String[] args) {
    System.exit(new CommandLine(new BenchCommand()).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    PrintWriter out = new CommandLine(new Options()).getOut();
    Path home = Path.of(System.getProperty("oneflight.home", ".")).toAbsolutePath();
    try (Bench bench = new Bench(options, home, home.resolve(".tools"), out)) {
      for (Row row : Rows.all()) {
        if (only.isEmpty() || only.contains(row.id())) {
          out.println(bench.measure(row).line());
        }
      }
    }
    return 0;
  }
}
