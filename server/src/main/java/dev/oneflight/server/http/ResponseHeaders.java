package dev.oneflight.server.http;

import dev.oneflight.server.common.Failure;
import dev.oneflight.server.common.Header;
import dev.oneflight.server.flight.Flight;
import dev.oneflight.server.flight.Head;
import dev.oneflight.server.gateway.AnswerSource;
import dev.oneflight.server.gateway.Visit;
import dev.oneflight.server.identity.Identity;
import dev.oneflight.server.identity.Unshared;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpHeadersFactory;
import io.netty.util.AsciiString;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The headers of a response: the provider's allowed ones, and Oneflight's own. */
final class ResponseHeaders {
  /** Each value is Oneflight's own, or was checked when it was read from the provider. */
  private static final HttpHeadersFactory UNCHECKED =
      DefaultHttpHeadersFactory.headersFactory().withValidation(false);

  private static final AsciiString SOURCE = AsciiString.cached("Oneflight-Source");
  private static final AsciiString FLIGHT = AsciiString.cached("Oneflight-Flight");
  private static final AsciiString FINGERPRINT = AsciiString.cached("Oneflight-Fingerprint");
  private static final AsciiString UNSHARED = AsciiString.cached("Oneflight-Unshared");
  private static final AsciiString REASON = AsciiString.cached("Oneflight-Reason");
  private static final AsciiString REPLAYED = AsciiString.cached("Idempotent-Replayed");
  private static final AsciiString BUFFERING = AsciiString.cached("X-Accel-Buffering");

  private ResponseHeaders() {}

  /** Without a head, these are for an error in Oneflight's own words. */
  static HttpHeaders of(Visit visit, @Nullable Head head, @Nullable Failure failure) {
    HttpHeaders headers = UNCHECKED.newHeaders();
    if (head == null) {
      headers.add(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON);
    } else {
      addProviders(headers, head, visit.ageNanos() >= 0);
    }
    addOwn(headers, visit);
    if (failure != null) {
      addFailure(headers, failure);
    }
    return headers;
  }

  private static void addProviders(HttpHeaders headers, Head head, boolean old) {
    for (Header header : head.headers()) {
      // A client that paces itself by these would be misled by old ones.
      if (!old || !header.name().contains("-ratelimit-")) {
        headers.add(header.name(), header.value());
      }
    }
    if (head.stream()) {
      headers.add(HttpHeaderNames.CACHE_CONTROL, HttpHeaderValues.NO_CACHE).add(BUFFERING, "no");
    }
  }

  private static void addOwn(HttpHeaders headers, Visit visit) {
    Flight flight = visit.flight();
    AnswerSource source = visit.source();
    if (flight != null && source != null) {
      headers.add(SOURCE, source.label()).add(FLIGHT, flight.id().hex());
    }
    Identity identity = visit.identity();
    if (identity != null) {
      headers.add(FINGERPRINT, identity.fingerprint().hex());
    }
    Unshared unshared = visit.unshared();
    if (unshared != null) {
      headers.add(UNSHARED, unshared.label());
    }
    if (source == AnswerSource.REPLAY) {
      headers.add(REPLAYED, "true");
    }
    if (visit.ageNanos() >= 0) {
      headers.add(
          HttpHeaderNames.AGE, Long.toString(TimeUnit.NANOSECONDS.toSeconds(visit.ageNanos())));
    }
  }

  private static void addFailure(HttpHeaders headers, Failure failure) {
    headers.add(REASON, failure.reason().name());
    long millis = failure.retryAfter().toMillis();
    if (!failure.retryable() && failure.httpStatus() >= 500) {
      headers.set("x-should-retry", "false");
    } else if (failure.retryable() && millis > 0) {
      headers.set("Retry-After", Long.toString((millis + 999) / 1000));
      headers.set("retry-after-ms", Long.toString(millis));
    }
  }
}
