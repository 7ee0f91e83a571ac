package dev.oneflight.server.api;

/** Token counts, as the provider reports them. */
public record Usage(long inputTokens, long outputTokens) {}
