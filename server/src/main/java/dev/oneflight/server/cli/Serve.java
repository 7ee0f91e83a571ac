package dev.oneflight.server.cli;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.oneflight.server.common.Clock;
import dev.oneflight.server.common.Units;
import dev.oneflight.server.config.LiveConfig;
import dev.oneflight.server.config.Settings;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** The "serve" command. */
@Command(
    name = "serve",
    description = "Run a node.",
    customSynopsis =
        "oneflight serve --upstream URL [FLAG...]%n       oneflight serve --config FILE [FLAG...]",
    sortOptions = false,
    footer =
        "%nEach flag has a variable, such as ONEFLIGHT_DATA_DIR for --data-dir. The flag wins.")
public final class Serve implements Callable<Integer> {
  private static final Logger log = LoggerFactory.getLogger(Serve.class);

  @Mixin private ConfigFlags configFlags = new ConfigFlags();
  @Mixin private NodeFlags nodeFlags = new NodeFlags();

  Serve() {}

  /**
   * Starts a node in this JVM, as the command would with these flags and variables, but prints
   * nothing. Throws StartupException for what the operator must fix.
   */
  public static Running start(List<String> args, Map<String, String> env, Clock clock) {
    Serve serve = new Serve();
    Commands.parser(serve, env).parseArgs(args.toArray(String[]::new));
    return serve.start(env, clock);
  }

  private Running start(Map<String, String> env, Clock clock) {
    return new Running(
        nodeFlags.settings(env), new LiveConfig(configFlags.source(env)), env, clock);
  }

  /** Never returns: the JVM ends once its shutdown hook has drained the node. */
  @Override
  public Integer call() throws InterruptedException {
    Running running = start(System.getenv(), Clock.SYSTEM);
    Runtime.getRuntime().addShutdownHook(new Thread(running::drain, "oneflight-drain"));
    System.out.print(Greeting.of(running.settings, running.config.get(), running.node));
    new CountDownLatch(1).await();
    return 0;
  }

  /** A started node whose config follows its file. Thread-safe. */
  public static final class Running implements AutoCloseable {
    private static final long POLL_MILLIS = 500;

    private final Settings settings;
    private final LiveConfig config;
    private final Node node;
    private final ScheduledExecutorService poller =
        Executors.newSingleThreadScheduledExecutor(
            new ThreadFactoryBuilder().setNameFormat("oneflight-config").setDaemon(true).build());

    private Running(Settings settings, LiveConfig config, Map<String, String> env, Clock clock) {
      this.settings = settings;
      this.config = config;
      this.node = Node.start(settings, config, env, clock);
      poller.scheduleWithFixedDelay(config::poll, POLL_MILLIS, POLL_MILLIS, MILLISECONDS);
    }

    public Node node() {
      return node;
    }

    /** Reloads now. Throws StartupException for a bad edit, and keeps the config in force. */
    public void reload() {
      config.reload();
    }

    private void drain() {
      log.info("Draining: running calls have {} to finish", Units.format(settings.drain()));
      poller.shutdown();
      node.drain();
    }

    @Override
    public void close() {
      poller.shutdown();
      node.close();
    }
  }
}
