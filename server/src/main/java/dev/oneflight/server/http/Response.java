package dev.oneflight.server.http;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;

/** The framing of one HTTP response. Nothing is sent until a flush or the end. */
final class Response {
  private final HttpConnection connection;
  private final Channel channel;
  private final boolean oldProtocol;
  private final boolean headOnly;
  private final Runnable onEnd;

  private boolean keepAlive;
  private boolean closeAfter;
  private boolean open;
  private boolean complete;

  Response(HttpConnection connection, HttpRequest request, Runnable onEnd) {
    this.connection = connection;
    this.channel = connection.channel();
    this.oldProtocol = request.protocolVersion().equals(HttpVersion.HTTP_1_0);
    this.headOnly = request.method().equals(HttpMethod.HEAD);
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

  /** Starts a response. With a negative length it is chunked. */
  void open(int status, HttpHeaders headers, long length) {
    if (length >= 0) {
      headers.add(HttpHeaderNames.CONTENT_LENGTH, Long.toString(length));
    } else if (!oldProtocol && !headOnly) {
      headers.add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
    }
    send(
        new DefaultHttpResponse(
            HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(status), opening(headers)));
  }

  /** Starts a response with all of its body, which Netty then writes as one buffer. */
  void openWhole(int status, HttpHeaders headers, byte[] body) {
    complete = true;
    headers.add(HttpHeaderNames.CONTENT_LENGTH, Integer.toString(body.length));
    send(
        new DefaultFullHttpResponse(
            HttpVersion.HTTP_1_1,
            HttpResponseStatus.valueOf(status),
            headOnly ? Unpooled.EMPTY_BUFFER : Unpooled.wrappedBuffer(body),
            opening(headers),
            EmptyHttpHeaders.INSTANCE));
  }

  void write(ByteBuf bytes) {
    send(new DefaultHttpContent(bytes));
  }

  void flush() {
    channel.flush();
  }

  void end() {
    if (!complete) {
      send(LastHttpContent.EMPTY_LAST_CONTENT);
    }
    channel.flush();
    onEnd.run();
  }

  /** Breaks the connection, so that the part of a body that was sent cannot pass for all of it. */
  void abort() {
    channel.flush();
    channel.close();
  }

  private HttpHeaders opening(HttpHeaders headers) {
    open = true;
    keepAlive &= !connection.isDraining();
    return keepsAlive() ? headers : headers.add(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
  }

  private void send(Object message) {
    channel.write(message, channel.voidPromise());
  }
}
