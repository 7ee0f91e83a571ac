package dev.oneflight.system.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.oneflight.client.OneflightException;
import dev.oneflight.client.OneflightException.Reason;
import dev.oneflight.client.Requests;
import dev.oneflight.client.Watch;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.WatchResponse;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What the Java client's tests share. */
final class Watches {
  private Watches() {}

  /** A request that no other test sends. */
  static CompleteRequest.Builder question() {
    return Requests.chat("sim", Requests.user("Question " + UUID.randomUUID()));
  }

  /** One that is not shared, so that sending it again would be a second provider call. */
  static CompleteRequest.Builder sample() {
    CompleteRequest.Builder request = question();
    request.getChatBuilder().setTemperature(0.7);
    return request;
  }

  static String text(WatchResponse event) {
    return event.getDelta().getText() + event.getRaw().toStringUtf8();
  }

  static String nextText(Watch watch) {
    String text = "";
    while (text.isEmpty()) {
      text = text(watch.next());
    }
    return text;
  }

  static String rest(Watch watch) {
    StringBuilder rest = new StringBuilder();
    watch.forEachRemaining(event -> rest.append(text(event)));
    return rest.toString();
  }

  static OneflightException assertFails(Reason reason, ThrowingCallable call) {
    OneflightException failure =
        catchThrowableOfType(
            OneflightException.class,
            () -> {
              try {
                call.call();
              } catch (ExecutionException e) {
                throw e.getCause();
              }
            });
    assertThat(failure).isNotNull();
    assertThat(failure.reason()).as("%s", failure).isEqualTo(reason);
    return failure;
  }
}
