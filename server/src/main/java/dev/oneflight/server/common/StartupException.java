package dev.oneflight.server.common;

/** Something that the operator must fix. The message is one clear line, shown with no trace. */
public final class StartupException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public StartupException(String message) {
    super(message);
  }

  public StartupException(String message, Throwable cause) {
    super(message, cause);
  }
}
