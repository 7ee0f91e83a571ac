package dev.oneflight.loadtest.bench;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Iterators;
import dev.oneflight.client.OneflightClient;
import dev.oneflight.client.Requests;
import dev.oneflight.loadtest.sim.Reply;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.CompleteResponse;
import dev.oneflight.v1.CompletionServiceGrpc;
import dev.oneflight.v1.CompletionServiceGrpc.CompletionServiceBlockingStub;
import dev.oneflight.v1.WatchRequest;
import dev.oneflight.v1.WatchResponse;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;

/** The Java client against the generated stub, on the same transport and the same cached answer. */
final class ClientRows {
  private static final String BARE = "bare stub";
  private static final int THREADS = 16;
  private static final int EVENTS = 200;

  private ClientRows() {}

  static List<Row> rows() {
    return List.of(
        new Row(
            "client-complete",
            "Java client, complete from 16 threads",
            "calls per second",
            Target.atLeast(0.9, BARE),
            bench -> compare(bench, ClientRows::complete)),
        new Row(
            "client-watch",
            "Java client, watch of 200 events from 16 threads",
            "events per second",
            Target.atLeast(0.9, BARE),
            bench -> compare(bench, ClientRows::watch)));
  }

  /** One checked call by each way in, which returns how much it did. */
  private record Calls(LongSupplier client, LongSupplier bare) {}

  private interface Scenario {
    Calls calls(Bench bench, OneflightClient client, CompletionServiceBlockingStub stub);
  }

  private static Calls complete(
      Bench bench, OneflightClient client, CompletionServiceBlockingStub stub) {
    CompleteRequest request = Requests.chat("bench", Requests.user("word ".repeat(200))).build();
    return new Calls(
        () -> checked(client.complete(request)), () -> checked(stub.complete(request)));
  }

  private static Calls watch(
      Bench bench, OneflightClient client, CompletionServiceBlockingStub stub) {
    bench.paced().answer(Reply.ok().tokens(EVENTS));
    // A tool call, because the server joins plain text for a reader that is behind.
    CompleteRequest.Builder ask = Requests.chat("paced", Requests.user("Go on."));
    ask.getChatBuilder().addToolsBuilder().setName("note");
    WatchRequest request = WatchRequest.newBuilder().setRequest(ask).build();
    return new Calls(() -> checked(client.watch(request)), () -> checked(stub.watch(request)));
  }

  private static long checked(CompleteResponse answer) {
    String text = answer.getChoices(0).getText();
    checkState(!text.isEmpty() && Inputs.ANSWER_TEXT.startsWith(text), "a wrong answer");
    return 1;
  }

  private static long checked(Iterator<WatchResponse> events) {
    int count = Iterators.size(events);
    checkState(count > EVENTS, "only %s events", count);
    return count;
  }

  private static Map<String, Double> compare(Bench bench, Scenario scenario) throws Exception {
    Server server = bench.nodes().solo();
    String address = "127.0.0.1:" + server.grpcPort();
    Metadata auth = new Metadata();
    auth.put(
        Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
        Answer.CHAT_STREAM.credential());
    ManagedChannel channel =
        Grpc.newChannelBuilder(address, InsecureChannelCredentials.create()).build();
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try (OneflightClient client =
        OneflightClient.builder(address).credential(Answer.CHAT_STREAM.key()).build()) {
      var stub =
          CompletionServiceGrpc.newBlockingStub(channel)
              .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(auth));
      Calls calls = scenario.calls(bench, client, stub);
      return bench.compare(
          List.of(
              new Contender(server, () -> perSecond(bench, threads, calls.client())),
              new Contender(BARE, server, () -> perSecond(bench, threads, calls.bare()))));
    } finally {
      threads.shutdownNow();
      channel.shutdownNow();
    }
  }

  private static double perSecond(Bench bench, ExecutorService threads, LongSupplier call)
      throws Exception {
    long start = System.nanoTime();
    long length = Duration.ofSeconds(bench.seconds()).toNanos();
    Callable<Long> loop =
        () -> {
          long done = 0;
          while (System.nanoTime() - start < length) {
            done += call.getAsLong();
          }
          return done;
        };
    long total = 0;
    for (Future<Long> done : threads.invokeAll(Collections.nCopies(THREADS, loop))) {
      total += done.get();
    }
    return total * 1e9 / (System.nanoTime() - start);
  }
}
