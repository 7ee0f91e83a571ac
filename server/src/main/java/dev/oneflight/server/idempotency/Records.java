package dev.oneflight.server.idempotency;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import dev.oneflight.server.common.Units;
import dev.oneflight.server.config.Limits;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.flight.FlightId;
import java.util.HexFormat;

/** The rules and refusals that every {@link KeyStore} shares. */
public final class Records {
  /** What a record or an answer is charged, beyond the answer's own bytes. */
  public static final int OVERHEAD_BYTES = 256;

  /** How long an answer outlives its newest key, which is read first and written last. */
  public static final long ANSWER_GRACE_MILLIS = 60_000;

  private Records() {}

  /** Decodes a key's answer. One that this node cannot read is a retryable refusal. */
  public static Flight answer(AnswerCodec codec, byte[] value) {
    try {
      return codec.decodeFlight(value);
    } catch (UnreadableException e) {
      throw unavailable("this key's answer cannot be read: " + e.getMessage());
    }
  }

  public static byte[] bytes(FlightId id) {
    return HexFormat.of().parseHex(id.hex());
  }

  public static FlightId flightId(byte[] bytes) {
    return FlightId.fromHex(HexFormat.of().formatHex(bytes));
  }

  /** How long an unsettled record lasts. It outlives its call, or a paid answer would be lost. */
  public static long unsettledMillis(Limits limits) {
    return Math.max(
        limits.keyTtl().toMillis(), limits.providerCall().toMillis() + SECONDS.toMillis(60));
  }

  /** Throws STORE_FULL if these totals leave no room for one more record. */
  public static void checkRoom(Limits limits, long tenantBytes, long allBytes) {
    if (tenantBytes + OVERHEAD_BYTES > limits.keyStoreTenantSize()) {
      throw full("limits.key_store_tenant_size", limits.keyStoreTenantSize());
    }
    if (allBytes + OVERHEAD_BYTES > limits.keyStoreSize()) {
      throw full("limits.key_store_size", limits.keyStoreSize());
    }
  }

  private static Refusal full(String limit, long bytes) {
    return new Refusal(
        Reason.STORE_FULL,
        "there is no room for new idempotency keys until older ones expire (%s is %s)"
            .formatted(limit, Units.formatSize(bytes)));
  }

  public static Refusal conflict() {
    return new Refusal(
        Reason.IDEMPOTENCY_CONFLICT,
        "this idempotency key was already used for a different request; use a new key");
  }

  /** For a step that finds no record, though an earlier step made one. */
  public static Refusal gone() {
    return unavailable("this key's record is gone");
  }

  public static Refusal unavailable(String why) {
    return new Refusal(Reason.STORE_UNAVAILABLE, "the idempotency store is unavailable: " + why);
  }
}
