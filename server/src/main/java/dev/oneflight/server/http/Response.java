package dev.oneflight.server.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.oneflight.server.flight.Reader;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.util.AsciiString;
import java.util.Iterator;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The framing of one HTTP response. Nothing is sent until a flush or the end. A head and its body,
 * or a chunk and its size, go in one buffer, where Netty's encoder would use two or three.
 */
final class Response {
  private static final int HEAD_BYTES = 512;
  private static final int CHUNK_FRAMING_BYTES = 12;
  private static final int CRLF = '\r' << 8 | '\n';
  private static final int COLON_SPACE = ':' << 8 | ' ';

  private static final AsciiString OK = AsciiString.of(statusLine(200));

  private final HttpConnection connection;
  private final Channel channel;
  private final boolean oldProtocol;
  private final Runnable onEnd;

  private @Nullable ByteBuf unsent;
  private boolean bodiless;
  private boolean chunked;
  private boolean keepAlive;
  private boolean closeAfter;
  private boolean open;

  Response(HttpConnection connection, HttpRequest request, Runnable onEnd) {
    this.connection = connection;
    this.channel = connection.channel();
    this.oldProtocol = request.protocolVersion().equals(HttpVersion.HTTP_1_0);
    this.bodiless = request.method().equals(HttpMethod.HEAD);
    this.keepAlive = !oldProtocol && HttpUtil.isKeepAlive(request);
    this.onEnd = onEnd;
  }

  Channel channel() {
    return channel;
  }

  boolean isOpen() {
    return open;
  }

  boolean keepsAlive() {
    return keepAlive && !closeAfter;
  }

  void closeAfter(boolean close) {
    closeAfter = close;
  }

  /** Tells a caller that waits with its body to send it. */
  void invite() {
    text("HTTP/1.1 100 Continue\r\n\r\n");
    flush();
  }

  /** Starts a response, whose headers have been validated. With a negative length it is chunked. */
  void open(int status, HttpHeaders headers, long length) {
    open = true;
    keepAlive &= !connection.isDraining();
    bodiless |= status == 204 || status == 304;
    chunked = length < 0 && !oldProtocol && !bodiless;
    ByteBuf out = room(HEAD_BYTES + (int) Math.max(0, Math.min(length, Reader.WRITE_BYTES)));
    out.writeCharSequence(status == 200 ? OK : statusLine(status), ISO_8859_1);
    Iterator<Map.Entry<CharSequence, CharSequence>> all = headers.iteratorCharSequence();
    while (all.hasNext()) {
      Map.Entry<CharSequence, CharSequence> header = all.next();
      header(out, header.getKey(), header.getValue());
    }
    if (chunked) {
      header(out, HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
    } else if (length >= 0) {
      header(out, HttpHeaderNames.CONTENT_LENGTH, Long.toString(length));
    }
    if (!keepsAlive()) {
      header(out, HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
    }
    out.writeShort(CRLF).writeShort(CRLF);
  }

  /** Starts a response with all of its body. */
  void openWhole(int status, HttpHeaders headers, byte[] body) {
    open(status, headers, body.length);
    write(body);
  }

  void write(byte[] bytes) {
    write(bytes.length, out -> out.writeBytes(bytes));
  }

  /** Sends the {@code length} bytes that {@code fill} appends to a buffer with room for them. */
  void write(int length, Consumer<ByteBuf> fill) {
    if (length == 0 || bodiless) {
      return;
    }
    ByteBuf out = room(length + CHUNK_FRAMING_BYTES);
    if (chunked) {
      out.writeCharSequence(Integer.toHexString(length), ISO_8859_1);
      fill.accept(out.writeShort(CRLF));
      out.writeShort(CRLF);
    } else {
      fill.accept(out);
    }
    send();
  }

  void flush() {
    send();
    channel.flush();
  }

  void end() {
    if (chunked) {
      text("0\r\n\r\n");
    }
    flush();
    onEnd.run();
  }

  /** Breaks the connection, so that the part of a body that was sent cannot pass for all of it. */
  void abort() {
    flush();
    channel.close();
  }

  private static String statusLine(int status) {
    return "HTTP/1.1 " + HttpResponseStatus.valueOf(status);
  }

  /** Ends the line before it, so the last header is followed by two line ends. */
  private static void header(ByteBuf out, CharSequence name, CharSequence value) {
    out.writeShort(CRLF).writeCharSequence(name, ISO_8859_1);
    out.writeShort(COLON_SPACE).writeCharSequence(value, ISO_8859_1);
  }

  private void text(String ascii) {
    room(ascii.length()).writeCharSequence(ascii, ISO_8859_1);
  }

  private ByteBuf room(int bytes) {
    unsent = unsent == null ? channel.alloc().ioBuffer(bytes) : unsent.ensureWritable(bytes);
    return unsent;
  }

  private void send() {
    ByteBuf out = unsent;
    if (out != null) {
      unsent = null;
      channel.write(out, channel.voidPromise());
    }
  }
}
