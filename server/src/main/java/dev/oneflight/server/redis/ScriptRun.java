package dev.oneflight.server.redis;

import dev.oneflight.server.common.Reason;
import dev.oneflight.server.common.Refusal;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol.Command;

/** One run of a script, on its way to Redis. One thread has it at a time. */
final class ScriptRun {
  /** Each kind has its own connection to a server, so that none waits behind another. */
  enum Kind {
    PLAIN,
    URGENT,
    DURABLE
  }

  final Kind kind;
  final Script script;
  final byte[] key;
  final long bytes;
  final long startedNanos = System.nanoTime();
  final CompletableFuture<Object> reply = new CompletableFuture<>();
  private final List<byte[]> args;

  int resends;

  /** Whether it follows an ASK, to a slot that is being imported. */
  boolean asking;

  ScriptRun(Kind kind, Script script, byte[] key, List<byte[]> args) {
    this.kind = kind;
    this.script = script;
    this.key = key;
    this.args = args;
    long size = 0;
    for (byte[] arg : args) {
      size += arg.length;
    }
    this.bytes = size;
  }

  CommandArguments command(boolean loaded) {
    CommandArguments command =
        new CommandArguments(loaded ? Command.EVALSHA : Command.EVAL)
            .add(loaded ? script.sha : script.source)
            .add(1)
            .add(key);
    for (byte[] arg : args) {
      command.add(arg);
    }
    return command;
  }

  void fail(String why) {
    reply.completeExceptionally(new Refusal(Reason.STORE_UNAVAILABLE, why));
  }
}
