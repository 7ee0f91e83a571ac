package dev.oneflight.loadtest.rig;

import java.io.IOException;
import java.io.OutputStream;

/**
 * Runs the server's main class, and halts when standard input ends. The parent holds that pipe, so
 * a node goes with it even when the parent is killed and runs no shutdown hook.
 */
public final class Orphan {
  private Orphan() {}

  public static void main(String[] args) throws ReflectiveOperationException {
    Thread watch = new Thread(Orphan::haltWithParent, "parent-watch");
    watch.setDaemon(true);
    watch.start();
    Class.forName("dev.oneflight.server.cli.Main")
        .getMethod("main", String[].class)
        .invoke(null, (Object) args);
  }

  private static void haltWithParent() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException broken) {
      // A broken pipe says the same as its end.
    }
    Runtime.getRuntime().halt(1);
  }
}
