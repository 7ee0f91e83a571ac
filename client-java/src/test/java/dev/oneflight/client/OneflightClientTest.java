package dev.oneflight.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import dev.oneflight.client.OneflightException.Reason;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.protobuf.StatusProto;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What needs no node. The tests with one are in the loadtest module. */
class OneflightClientTest {
  @ParameterizedTest
  @ValueSource(strings = {" ", "http://localhost:50051", "localhost:1,localhost:2"})
  void refusesWhatIsNotOneAddress(String address) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> OneflightClient.builder(address))
        .withMessageContaining("host:port");
  }

  @Test
  void refusesACredentialThatNoHeaderCanHoldWithoutQuotingIt() {
    try (var client = OneflightClient.builder("localhost:1").credential("sk-sécret").build()) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> client.complete(Requests.chat("m", Requests.user("Hi")).build()))
          .withMessage("the credential must be printable ASCII");
    }
  }

  @Test
  void aReasonFromANewerServerKeepsItsNameAndHint() {
    StatusException sent =
        StatusProto.toStatusException(
            com.google.rpc.Status.newBuilder()
                .setCode(Status.Code.UNAVAILABLE.value())
                .setMessage("Try later.")
                .addDetails(Any.pack(ErrorInfo.newBuilder().setReason("NEWER").build()))
                .addDetails(Any.pack(RetryInfo.getDefaultInstance()))
                .build());
    var failure = OneflightException.of(sent.getStatus(), sent.getTrailers(), "");
    assertThat(failure).hasMessage("NEWER: Try later.");
    assertThat(failure.reason()).isEqualTo(Reason.UNKNOWN);
    assertThat(failure.retryAfter()).hasValue(Duration.ZERO);
  }

  @Test
  void anOkStatusWithoutAnAnswerIsABrokenConnection() {
    assertThat(OneflightException.of(Status.OK, new Metadata(), "").reason())
        .isEqualTo(Reason.CONNECTION_FAILED);
  }
}
