package dev.oneflight.client;

import com.google.protobuf.ByteString;
import dev.oneflight.v1.Chat;
import dev.oneflight.v1.CompleteRequest;
import dev.oneflight.v1.Message;
import dev.oneflight.v1.RawRequest;
import java.util.List;

/** Short ways to the usual requests. Stateless, so thread-safe. */
public final class Requests {
  private Requests() {}

  /** A typed chat request. Set its other options on the builder and its {@code getChatBuilder}. */
  public static CompleteRequest.Builder chat(String model, Message... messages) {
    return CompleteRequest.newBuilder()
        .setChat(Chat.newBuilder().setModel(model).addAllMessages(List.of(messages)));
  }

  /** A request to any supported provider API, such as "/v1/embeddings", sent untouched. */
  public static CompleteRequest.Builder raw(String path, String json) {
    return CompleteRequest.newBuilder()
        .setRaw(RawRequest.newBuilder().setPath(path).setBody(ByteString.copyFromUtf8(json)));
  }

  public static Message system(String text) {
    return message("system", text);
  }

  public static Message user(String text) {
    return message("user", text);
  }

  public static Message assistant(String text) {
    return message("assistant", text);
  }

  private static Message message(String role, String text) {
    return Message.newBuilder().setRole(role).setContent(text).build();
  }
}
