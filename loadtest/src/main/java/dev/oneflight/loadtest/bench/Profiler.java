package dev.oneflight.loadtest.bench;

import com.google.common.base.Splitter;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.io.Resources;
import com.sun.tools.attach.VirtualMachine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Samples a running node's CPU with async-profiler. */
final class Profiler {
  private static final int SHOWN = 25;

  private final Path library;

  /** Unpacks the profiler's library from its jar into a directory. */
  Profiler(Path directory) throws IOException {
    String platform = System.getProperty("os.arch").equals("aarch64") ? "arm64" : "x64";
    byte[] bytes =
        Resources.toByteArray(Resources.getResource("linux-" + platform + "/libasyncProfiler.so"));
    library = Files.write(directory.resolve("libasyncProfiler.so"), bytes);
  }

  void start(Server node) throws Exception {
    tell(node, "start,event=cpu,interval=1ms");
  }

  /** Writes collapsed stacks, as flame graph tools read them, and returns their summary. */
  String stop(Server node, Path stacks) throws Exception {
    Files.createDirectories(stacks.getParent());
    tell(node, "stop,collapsed,dot,file=" + stacks);
    return summary(Files.readAllLines(stacks)) + "  Collapsed stacks: " + stacks;
  }

  /** The hottest methods by their own samples, then Oneflight's with what they call. */
  static String summary(List<String> collapsed) {
    Multiset<String> own = HashMultiset.create();
    Multiset<String> inclusive = HashMultiset.create();
    for (String line : collapsed) {
      int space = line.lastIndexOf(' ');
      int samples = Integer.parseInt(line.substring(space + 1));
      List<String> frames = Splitter.on(';').splitToList(line.substring(0, space));
      // The kernel's time goes to the system call that was made, which says more than its insides.
      List<String> outside = frames.stream().filter(frame -> !frame.endsWith("_[k]")).toList();
      String suffix = outside.size() < frames.size() ? " (in the kernel)" : "";
      own.add(Iterables.getLast(outside, "") + suffix, samples);
      frames.stream()
          .filter(frame -> frame.startsWith("dev.oneflight."))
          .distinct()
          .forEach(frame -> inclusive.add(frame, samples));
    }
    return top("Own time, of " + own.size() + " samples", own, own.size())
        + top("Oneflight's methods, with what they call", inclusive, own.size());
  }

  private static String top(String title, Multiset<String> methods, int total) {
    StringBuilder text = new StringBuilder("  " + title + ":\n");
    for (Multiset.Entry<String> method :
        Iterables.limit(Multisets.copyHighestCountFirst(methods).entrySet(), SHOWN)) {
      double share = 100.0 * method.getCount() / total;
      text.append(String.format(Locale.ROOT, "  %5.1f%%  %s\n", share, method.getElement()));
    }
    return text.toString();
  }

  private void tell(Server node, String command) throws Exception {
    VirtualMachine jvm = VirtualMachine.attach(Long.toString(node.process().pid()));
    try {
      jvm.loadAgentPath(library.toString(), command);
    } finally {
      jvm.detach();
    }
  }
}
