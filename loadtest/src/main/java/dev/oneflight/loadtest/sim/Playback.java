package dev.oneflight.loadtest.sim;

import dev.oneflight.loadtest.sim.Reply.Fault;
import io.netty.channel.Channel;
import java.util.concurrent.TimeUnit;

/**
 * Plays one {@link Reply} on the call's event loop. Each token is due at a fixed time from the
 * start, so a late timer sends what it owes and the pace does not drift.
 */
final class Playback {
  private static final int WRITE_BYTES = 64 << 10;

  private final Call call;
  private final Channel channel;
  private final Shape shape;
  private final Reply reply;
  private final String[] headers;
  private final long startNanos;
  private final int tokens;
  private boolean started;
  private int sent;

  Playback(Call call, Channel channel, Shape shape, Reply reply) {
    this.call = call;
    this.channel = channel;
    this.shape = shape;
    this.reply = reply;
    headers = reply.headers().toArray(String[]::new);
    startNanos = System.nanoTime() + reply.delay().toNanos();
    tokens = reply.fault() == Fault.NONE ? reply.tokens() : reply.faultAfter();
  }

  void start() {
    if (reply.delay().isZero() && channel.eventLoop().inEventLoop()) {
      step();
    } else {
      stepAt(startNanos);
    }
  }

  private void stepAt(long nanos) {
    channel.eventLoop().schedule(this::step, nanos - System.nanoTime(), TimeUnit.NANOSECONDS);
  }

  private void step() {
    if (call.ended().isDone()) {
      return;
    }
    call.gather();
    if (reply.status() != 200) {
      call.fail(reply.status(), headers);
      return;
    }
    if (!started && call.streams()) {
      call.head(200, headers);
    }
    started = true;
    long now = System.nanoTime();
    while (sent < tokens && due() - now <= 0 && call.gathered() < WRITE_BYTES) {
      call.token(Tokens.token(call.number(), sent++, reply));
    }
    if (sent < tokens) {
      // Waiting for the write keeps a long answer to a slow peer out of memory.
      call.flush().addListener(written -> stepAt(due()));
    } else {
      end();
    }
  }

  private long due() {
    return startNanos + reply.pace().toNanos() * (call.streams() ? sent : tokens - 1);
  }

  private void end() {
    Fault fault = reply.fault();
    if (!call.streams() && fault != Fault.NONE && fault != Fault.ERROR_EVENT) {
      String whole = call.whole();
      call.head(200, headers).raw(whole.substring(0, whole.length() / 2));
    }
    switch (fault) {
      case NONE -> call.finish(reply.headers());
      case CUT -> call.end();
      case CLOSE -> call.close();
      case RESET -> call.reset();
      case STALL -> call.flush();
      case ERROR_EVENT -> {
        if (call.streams()) {
          call.errorEvent().end();
        } else {
          call.respond(200, shape.error(500), headers);
        }
      }
    }
  }
}
