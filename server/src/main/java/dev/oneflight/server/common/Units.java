package dev.oneflight.server.common;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations and sizes as people write them, in config, flags, headers and messages. */
public final class Units {
  private static final Pattern AMOUNT = Pattern.compile("(\\d{1,12}(?:\\.\\d{1,6})?) ?([a-z]*)");
  private static final Duration LONGEST = Duration.ofDays(365);
  private static final Map<String, Long> MILLIS =
      Map.of(
          "ms", 1L, "s", 1_000L, "m", 60_000L, "min", 60_000L, "h", 3_600_000L, "d", 86_400_000L);
  private static final Map<String, Long> BYTES =
      Map.of(
          "",
          1L,
          "b",
          1L,
          "kib",
          1L << 10,
          "mib",
          1L << 20,
          "gib",
          1L << 30,
          "kb",
          1_000L,
          "mb",
          1_000_000L,
          "gb",
          1_000_000_000L);

  private Units() {}

  /** Reads "800ms", "1.5s" or "2m". Throws IllegalArgumentException, saying what was meant. */
  public static Duration duration(String text) {
    long millis = text.strip().equals("0") ? 0 : amount(text, MILLIS);
    if (millis < 0 || millis > LONGEST.toMillis()) {
      throw new IllegalArgumentException(
          "'" + text + "' is not a duration such as 800ms, 30s, 2m or 24h, of at most 365d");
    }
    return Duration.ofMillis(millis);
  }

  /** Reads "512KiB" or "64MiB". Throws IllegalArgumentException, saying what was meant. */
  public static long size(String text) {
    long bytes = amount(text, BYTES);
    if (bytes < 0) {
      throw new IllegalArgumentException("'" + text + "' is not a size such as 512KiB or 64MiB");
    }
    return bytes;
  }

  public static String format(Duration duration) {
    long millis = duration.toMillis();
    if (millis % 1000 != 0) {
      return millis + "ms";
    }
    return millis == 0 || millis % 60_000 != 0 ? millis / 1000 + "s" : millis / 60_000 + "m";
  }

  public static String formatSize(long bytes) {
    if (bytes >= 1 << 20) {
      return (bytes >> 20) + "MiB";
    }
    return bytes % 1024 == 0 ? (bytes >> 10) + "KiB" : bytes + "B";
  }

  private static long amount(String text, Map<String, Long> units) {
    Matcher match = AMOUNT.matcher(text.strip().toLowerCase(Locale.ROOT));
    Long unit = match.matches() ? units.get(match.group(2)) : null;
    if (unit == null) {
      return -1;
    }
    BigDecimal amount = new BigDecimal(match.group(1)).multiply(BigDecimal.valueOf(unit));
    return amount.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue();
  }
}
