package dev.oneflight.server.config;

import dev.oneflight.server.common.Digest;
import java.util.List;

/**
 * A named tenant.
 *
 * @param tokens {@code Digest.of(token)} for each of its tokens
 * @param policies those it may use, its default first; none allows all
 */
public record Tenant(String name, List<Digest> tokens, List<String> policies) {}
