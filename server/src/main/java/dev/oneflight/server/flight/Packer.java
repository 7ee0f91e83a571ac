package dev.oneflight.server.flight;

import java.nio.ByteBuffer;

/** Turns a flight that has ended into bytes, and back. Thread-safe. */
public interface Packer {
  ByteBuffer pack(Flight flight);

  /**
   * A new flight with the same id and contents.
   *
   * @param endedNanos its {@link Ending#nanos}, which the bytes hold only as wall time
   */
  Flight unpack(byte[] packed, long endedNanos);
}
