package dev.oneflight.server.observe;

import dev.oneflight.server.api.Api;
import dev.oneflight.server.common.Partition;
import dev.oneflight.server.config.Policy;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.flight.Manifest;
import dev.oneflight.server.gateway.Visit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the {@link Account} of a request or a flight. A label is empty where the request was
 * refused before it was known, and so is the tenant unless the config names it. Thread-safe.
 */
final class Accounts {
  private final Metrics metrics;

  // Nested, since a key made of all three names would be allocated for every request.
  private final Map<String, Map<String, Map<String, Account>>> byPolicy = new ConcurrentHashMap<>();

  Accounts(Metrics metrics) {
    this.metrics = metrics;
  }

  Account of(Visit visit) {
    Flight flight = visit.flight();
    Policy policy = visit.policy();
    Api api = visit.api();
    // A resume carries no request, so only its flight knows the policy and the API.
    if (flight != null && visit.identity() == null) {
      return of(flight.manifest());
    }
    return find(
        policy == null ? "" : policy.name(), visit.partition(), api == null ? "" : api.name());
  }

  Account of(Manifest manifest) {
    return find(manifest.policy(), manifest.partition(), manifest.api().name());
  }

  List<Account> all() {
    return byPolicy.values().stream()
        .flatMap(byTenant -> byTenant.values().stream())
        .flatMap(byApi -> byApi.values().stream())
        .toList();
  }

  /** The tenant as a label. */
  static String tenant(@Nullable Partition partition) {
    return partition != null && partition.named() ? partition.tenant() : "";
  }

  private Account find(String policy, @Nullable Partition partition, String api) {
    String tenant = tenant(partition);
    Map<String, Account> byApi = branch(branch(byPolicy, policy), tenant);
    Account account = byApi.get(api);
    return account != null
        ? account
        : byApi.computeIfAbsent(api, unused -> new Account(metrics, policy, tenant, api));
  }

  // computeIfAbsent alone can lock a bin even when the key is there.
  private static <T> Map<String, T> branch(Map<String, Map<String, T>> tree, String name) {
    Map<String, T> branch = tree.get(name);
    return branch != null
        ? branch
        : tree.computeIfAbsent(name, unused -> new ConcurrentHashMap<>());
  }
}
