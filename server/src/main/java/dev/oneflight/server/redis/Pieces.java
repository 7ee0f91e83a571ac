package dev.oneflight.server.redis;

import com.google.common.primitives.Bytes;
import dev.oneflight.server.flight.Chunk;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.flight.Log;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Cuts a log into the pieces that Redis holds, and puts them together again. Small chunks share a
 * piece and a large one is split, so that no script keeps Redis busy for long. A piece's first byte
 * says whether it ends where a chunk does.
 */
final class Pieces {
  static final int PIECE_BYTES = 64 << 10;
  static final int WRITE_BYTES = 4 << 20;

  private static final byte WHOLE = '.';
  private static final byte PARTIAL = '+';

  /** The pieces of one write, and the offset at which they end. */
  record Run(List<byte[]> pieces, int end) {}

  private final Flight flight;
  private final List<byte[]> unfinished = new ArrayList<>();
  private int received;

  /** Fills {@code flight}. For one thread. */
  Pieces(Flight flight) {
    this.flight = flight;
  }

  /** The next write's worth of a flight's log. The terminal event always starts a piece. */
  static Run cut(Flight flight, int from) {
    Log log = flight.log();
    int count = log.count();
    int terminal = flight.terminalOffset();
    List<byte[]> pieces = new ArrayList<>();
    int at = from;
    int first = count;
    while (first > 0 && log.chunk(first - 1).end() > from) {
      first--;
    }
    while (first < count && at - from < WRITE_BYTES) {
      int last = first;
      while (last + 1 < count
          && log.chunk(last + 1).start() != terminal
          && log.chunk(last + 1).end() - at <= PIECE_BYTES) {
        last++;
      }
      int end = Math.min(log.chunk(last).end(), at + PIECE_BYTES);
      boolean whole = end == log.chunk(last).end();
      byte[] piece = new byte[1 + end - at];
      piece[0] = whole ? WHOLE : PARTIAL;
      for (int i = first; i <= last; i++) {
        Chunk chunk = log.chunk(i);
        int start = Math.max(at, chunk.start());
        int length = Math.min(end, chunk.end()) - start;
        System.arraycopy(chunk.bytes(), start - chunk.start(), piece, 1 + start - at, length);
      }
      pieces.add(piece);
      at = end;
      first = whole ? last + 1 : last;
    }
    return new Run(pieces, at);
  }

  /** How much of the log has come, counting the start of a chunk that is not yet whole. */
  int received() {
    return received;
  }

  /** Takes what is new in pieces that start at or before {@link #received}. */
  void add(int start, List<byte[]> pieces, int terminal) {
    int at = start;
    for (byte[] piece : pieces) {
      int end = at + piece.length - 1;
      if (end > received) {
        unfinished.add(Arrays.copyOfRange(piece, 1 + received - at, piece.length));
        received = end;
        if (piece[0] == WHOLE) {
          if (flight.log().size() == terminal) {
            flight.markTerminal();
          }
          flight.append(
              unfinished.size() == 1
                  ? unfinished.get(0)
                  : Bytes.concat(unfinished.toArray(byte[][]::new)));
          unfinished.clear();
        }
      }
      at = end;
    }
  }
}
