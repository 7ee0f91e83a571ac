package dev.oneflight.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Runs a fuzz target without the fuzzer: on its saved inputs, and on seeded changes to them. */
public final class Mutations {
  /** Each char stands for one byte. */
  private static final List<String> PIECES =
      List.of(
          "",
          " ",
          "\"",
          "\\",
          "\\\"",
          "\\u00",
          "\\ud800",
          "\\u0041",
          "\n",
          "\r",
          "\n\n",
          "\r\n",
          "\t",
          "0",
          "1",
          ".0",
          "e1",
          "-",
          ",",
          ":",
          "{",
          "}",
          "[",
          "]",
          "null",
          "a",
          "\377",
          "\303",
          "\303\251",
          "\",\"error\":\"x",
          "\",\"finish_reason\":\"stop",
          "data: ",
          "event: error");

  private Mutations() {}

  public static void run(Class<?> fuzzClass, int rounds, Consumer<byte[]> target)
      throws IOException, URISyntaxException {
    Path directory = Path.of(fuzzClass.getResource(fuzzClass.getSimpleName() + "Inputs").toURI());
    List<String> inputs = new ArrayList<>();
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
        inputs.add(Files.readString(file, ISO_8859_1));
      }
    }
    inputs.forEach(input -> target.accept(input.getBytes(ISO_8859_1)));
    Random random = new Random(1);
    for (int round = 0; round < rounds; round++) {
      StringBuilder input = new StringBuilder(inputs.get(random.nextInt(inputs.size())));
      for (int edits = 1 + random.nextInt(2); edits > 0; edits--) {
        int at = random.nextInt(input.length() + 1);
        input.replace(at, at + random.nextInt(3), PIECES.get(random.nextInt(PIECES.size())));
      }
      target.accept(input.toString().getBytes(ISO_8859_1));
    }
  }
}
