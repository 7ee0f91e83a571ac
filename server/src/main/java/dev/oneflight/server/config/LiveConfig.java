package dev.oneflight.server.config;

import com.google.common.collect.Maps;
import dev.oneflight.server.common.Digest;
import dev.oneflight.server.common.StartupException;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The config in force, which follows its file and the files that it names. Thread-safe.
 *
 * <p>Files are compared by content, under the names that the operator gave. So an editor's rename,
 * a swapped symlink and a network mount all look alike, where file events would differ for each.
 */
public final class LiveConfig implements Supplier<Config> {
  private static final Logger log = LoggerFactory.getLogger(LiveConfig.class);

  private final ConfigSource source;
  private volatile Config config;

  /** The files as they were at the last reading, whether it was good or bad. */
  private Map<Path, Digest> read;

  /** The files as they were at the last poll. */
  private Map<Path, Digest> polled;

  /** Throws StartupException for a bad config. */
  public LiveConfig(ConfigSource source) {
    this.source = source;
    Inputs inputs = new Inputs(source.env());
    this.config = source.read(source.root(inputs), inputs);
    this.read = inputs.files();
    this.polled = read;
    inputs.warnings().forEach(log::warn);
  }

  @Override
  public Config get() {
    return config;
  }

  /**
   * Reloads if a file has changed and then stood still since the last poll, so that one in the
   * middle of being written is passed over. A bad edit is logged, once. Blocks on the disk.
   */
  public synchronized void poll() {
    Map<Path, Digest> now = Maps.toMap(read.keySet(), Inputs::version);
    boolean settled = now.equals(polled);
    polled = now;
    if (settled && !now.equals(read)) {
      try {
        reload(now);
      } catch (StartupException e) {
        log.error("Keeping the config in force: {}", e.getMessage());
      } catch (RuntimeException e) {
        // Thrown on, it would end the polling for good, and in silence.
        log.error("Keeping the config in force after an unexpected error", e);
      }
    }
  }

  /** Reloads now. Throws StartupException for a bad edit, and keeps the config in force. */
  public synchronized void reload() {
    reload(Map.of());
  }

  private void reload(Map<Path, Digest> settled) {
    Inputs inputs = new Inputs(source.env());
    Config next;
    try {
      next = readEdit(inputs);
    } finally {
      polled = inputs.files();
      read = polled;
    }
    if (!Maps.difference(settled, read).entriesDiffering().isEmpty()) {
      // A write began between the poll and the reading. Go round again once it has settled.
      read = settled;
      return;
    }
    config = next;
    inputs.warnings().forEach(log::warn);
    log.info("Reloaded {}", source.file());
  }

  private Config readEdit(Inputs inputs) {
    Value root = source.root(inputs);
    if (root.isBlank() && source.file() != null) {
      throw root.error("the file is empty; write {} to go back to the defaults");
    }
    Config next = source.read(root, inputs);
    if (next.tenants().isEmpty() && !config.tenants().isEmpty()) {
      throw root.error("'tenants' is gone, which would let everyone in; restart if that is meant");
    }
    return next;
  }
}
