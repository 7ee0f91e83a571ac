package dev.oneflight.server.gateway;

import dev.oneflight.server.config.Policy.Share;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a caller asks of Oneflight itself. An empty string means none.
 *
 * @param callId names one logical call across its tries
 * @param retry whether the caller marked this request as a retry
 */
public record Options(
    String idempotencyKey,
    String scope,
    String policy,
    Share share,
    boolean noStore,
    Duration maxAge,
    @Nullable Duration maxWait,
    String callId,
    boolean retry) {}
