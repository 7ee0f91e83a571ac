package dev.oneflight.server.flight;

import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.common.Units;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * The byte budget for live work. New requests are refused well before it is spent, which leaves
 * room for the answers that are already paid for, and for other tenants. Thread-safe.
 */
public final class Budget {
  private final LongSupplier limit;
  private final AtomicLong used = new AtomicLong();
  private final ConcurrentHashMap<String, Long> usedByTenant = new ConcurrentHashMap<>();

  public Budget(LongSupplier limit) {
    this.limit = limit;
  }

  /** Charges for new work, or throws OVERLOADED. A tenant may reach half, and all of them 3/4. */
  public void admit(String tenant, long bytes) {
    long own = charge(tenant, bytes);
    long budget = limit.getAsLong();
    if (own > budget / 2 || used.get() > budget / 4 * 3) {
      charge(tenant, -bytes);
      throw overloaded();
    }
  }

  /** Throws OVERLOADED if running work must stop growing: 3/4 for a tenant, or the whole budget. */
  public void check(String tenant) {
    long budget = limit.getAsLong();
    long all = used.get();
    if (all > budget || (all > budget / 4 * 3 && charge(tenant, 0) > budget / 4 * 3)) {
      throw overloaded();
    }
  }

  /** Adds to a tenant's bytes, or with a negative number gives them back. Returns its total. */
  public long charge(String tenant, long bytes) {
    used.addAndGet(bytes);
    Long own =
        usedByTenant.compute(
            tenant,
            (key, before) -> {
              long after = (before == null ? 0 : before) + bytes;
              return after == 0 ? null : after;
            });
    return own == null ? 0 : own;
  }

  public long used() {
    return used.get();
  }

  private Refusal overloaded() {
    return new Refusal(
        Reason.OVERLOADED,
        "this node has no room for more of this tenant's work (limits.live_size is "
            + Units.formatSize(limit.getAsLong())
            + ")");
  }
}
