package dev.oneflight.server.gateway;

/** How a call came in. */
public enum Door {
  GRPC,
  HTTP
}
