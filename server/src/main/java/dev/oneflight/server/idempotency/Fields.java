package dev.oneflight.server.idempotency;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.Function;

/** The frame of a stored value: a version byte, then big-endian and length-prefixed fields. */
final class Fields {
  private Fields() {}

  static ByteBuf write(int sizeHint, Consumer<ByteBuf> fields) {
    ByteBuf out = Unpooled.buffer(sizeHint);
    out.writeByte(AnswerCodec.VERSION);
    fields.accept(out);
    return out;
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

  static void putText(ByteBuf out, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    out.writeInt(bytes.length);
    out.writeBytes(bytes);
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
