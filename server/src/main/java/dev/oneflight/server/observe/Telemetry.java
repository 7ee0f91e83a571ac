package dev.oneflight.server.observe;

import dev.oneflight.server.api.Outcome;
import dev.oneflight.server.common.Clock;
import dev.oneflight.server.common.Failure;
import dev.oneflight.server.config.Config;
import dev.oneflight.server.config.Settings;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.gateway.Gauges;
import dev.oneflight.server.gateway.Observer;
import dev.oneflight.server.gateway.Visit;
import dev.oneflight.server.observe.AdminServer.Reply;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A node's metrics and health. Thread-safe. */
public final class Telemetry implements Observer, AutoCloseable {
  private final Settings settings;
  private final Metrics metrics = new Metrics();
  private volatile @Nullable AdminServer admin;

  public Telemetry(Settings settings, Supplier<Config> config, Clock clock) {
    this.settings = settings;
  }

  /** Binds the admin port and returns its number. Throws StartupException if it is taken. */
  public int serve(Gauges gauges, BooleanSupplier ready, @Nullable ClusterState cluster) {
    AdminServer server =
        new AdminServer(
            settings.host(),
            settings.adminPort(),
            Map.of(
                "/healthz",
                () -> Reply.text(200, "ok"),
                "/readyz",
                () -> ready.getAsBoolean() ? Reply.text(200, "ready") : Reply.text(503, "not ready"),
                "/metrics",
                new Exposition(metrics.registry, gauges, cluster)));
    admin = server;
    return server.port();
  }

  @Override
  public void boarded(Visit visit) {}

  @Override
  public void ended(Visit visit, @Nullable Failure failure, boolean left) {
    if (failure != null) {
      metrics.failures.labels(Metrics.label(failure.reason())).inc();
    }
  }

  @Override
  public void waitTimedOut(Visit visit) {}

  @Override
  public void providerCalled(Flight flight, Cause cause) {}

  @Override
  public void providerEnded(Flight flight, @Nullable Outcome outcome) {}

  @Override
  public void close() {
    AdminServer server = admin;
    if (server != null) {
      server.close();
    }
  }
}
