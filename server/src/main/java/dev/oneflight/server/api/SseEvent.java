package dev.oneflight.server.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Iterator;

/**
 * The fields of one SSE block.
 *
 * @param name the "event" field; empty if there is none
 * @param data the "data" lines, joined and stripped; empty if there are none
 * @param simple whether it has one data line and no quotation mark on any other line
 */
public record SseEvent(String name, String data, boolean simple) {

  /** Reads a block as SDKs do: bytes that are not UTF-8 become U+FFFD. */
  public static SseEvent parse(byte[] bytes, int from, int to) {
    String block = new String(bytes, from, to - from, UTF_8);
    String name = "";
    StringBuilder data = new StringBuilder();
    int dataLines = 0;
    boolean strayQuote = false;
    Iterator<String> lines = block.substring(block.startsWith("\uFEFF") ? 1 : 0).lines().iterator();
    while (lines.hasNext()) {
      String line = lines.next();
      // Some builds of llama.cpp report errors in a field of that name.
      boolean error = line.startsWith("error:");
      if (error || line.startsWith("data:")) {
        data.append(dataLines++ == 0 ? "" : "\n")
            .append(line, line.indexOf(':') + 1, line.length());
        name = error ? "error" : name;
      } else {
        strayQuote |= line.indexOf('"') >= 0;
        name = line.startsWith("event:") ? line.substring("event:".length()).trim() : name;
      }
    }
    return new SseEvent(name, data.toString().trim(), dataLines == 1 && !strayQuote);
  }
}
