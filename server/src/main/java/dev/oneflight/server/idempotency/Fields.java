package dev.oneflight.server.idempotency;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.Function;

/** The frame of a stored value: a version byte, then big-endian and length-prefixed fields. */
final class Fields {
  private Fields() {}

  static byte[] write(int sizeHint, Consumer<ByteArrayDataOutput> fields) {
    ByteArrayDataOutput out = ByteStreams.newDataOutput(sizeHint);
    out.writeByte(AnswerCodec.VERSION);
    fields.accept(out);
    return out.toByteArray();
  }

  static <T> T read(byte[] value, Function<ByteBuffer, T> fields) {
    ByteBuffer in = ByteBuffer.wrap(value);
    try {
      int version = Byte.toUnsignedInt(in.get());
      if (version != AnswerCodec.VERSION) {
        throw new UnreadableException(
            "it has format version " + version + ", and this node reads " + AnswerCodec.VERSION);
      }
      return fields.apply(in);
    } catch (BufferUnderflowException | IllegalArgumentException e) {
      throw new UnreadableException("it is damaged, or names something that this node lacks");
    }
  }

  static void putText(ByteArrayDataOutput out, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  static String text(ByteBuffer in) {
    return new String(bytes(in, in.getInt()), UTF_8);
  }

  static boolean flag(ByteBuffer in) {
    return in.get() != 0;
  }

  static byte[] bytes(ByteBuffer in, int length) {
    if (length < 0 || length > in.remaining()) {
      throw new BufferUnderflowException();
    }
    byte[] bytes = new byte[length];
    in.get(bytes);
    return bytes;
  }
}
