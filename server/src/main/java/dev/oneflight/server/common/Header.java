package dev.oneflight.server.common;

/** An HTTP header, with its name in lower case. */
public record Header(String name, String value) {}
