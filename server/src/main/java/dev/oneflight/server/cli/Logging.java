package dev.oneflight.server.cli;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.spi.ContextAwareBase;
import org.slf4j.bridge.SLF4JBridgeHandler;

/**
 * Sends the log to standard error. Logback finds this as a service, and starts sooner than it does
 * from XML. A file named by -Dlogback.configurationFile takes its place.
 */
public final class Logging extends ContextAwareBase implements Configurator {
  @Override
  public ExecutionStatus configure(LoggerContext logs) {
    // gRPC logs through java.util.logging.
    SLF4JBridgeHandler.removeHandlersForRootLogger();
    SLF4JBridgeHandler.install();
    if (System.getProperty("logback.configurationFile") != null) {
      return ExecutionStatus.INVOKE_NEXT_IF_ANY;
    }

    PatternLayoutEncoder encoder = new PatternLayoutEncoder();
    encoder.setContext(logs);
    encoder.setPattern("%d{yyyy-MM-dd'T'HH:mm:ss.SSSXXX} %-5level %logger{0}: %msg%n");
    encoder.start();
    ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
    console.setContext(logs);
    console.setTarget("System.err");
    console.setEncoder(encoder);
    console.start();

    Logger root = logs.getLogger(Logger.ROOT_LOGGER_NAME);
    root.addAppender(console);
    // Below WARN, libraries log every dropped connection, and at DEBUG the headers and bodies too.
    root.setLevel(Level.WARN);
    logs.getLogger("dev.oneflight").setLevel(Level.INFO);
    // These warn, with a trace, of each caller that hangs up or sends too much.
    logs.getLogger("io.grpc.netty.NettyServerHandler").setLevel(Level.ERROR);
    logs.getLogger("io.grpc.netty.NettyServerStream").setLevel(Level.ERROR);
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }
}
