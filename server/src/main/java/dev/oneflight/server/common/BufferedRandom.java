package dev.oneflight.server.common;

import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.random.RandomGenerator;

/** Secure random bits, drawn in blocks so that event loops rarely meet on one lock. Thread-safe. */
public final class BufferedRandom implements RandomGenerator {
  private static final int BLOCK = 1024;

  private final SecureRandom secure = new SecureRandom();

  @SuppressWarnings("ThreadLocalUsage") // A node has one of these.
  private final ThreadLocal<ByteBuffer> blocks =
      ThreadLocal.withInitial(() -> ByteBuffer.allocate(BLOCK).position(BLOCK));

  @Override
  public long nextLong() {
    ByteBuffer block = blocks.get();
    if (!block.hasRemaining()) {
      byte[] bytes = new byte[BLOCK];
      secure.nextBytes(bytes);
      block.clear().put(bytes).flip();
    }
    return block.getLong();
  }
}
