package dev.oneflight.server.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.oneflight.server.common.Failure;

/** What the APIs have in common. Errors take OpenAI's shape unless a subclass says otherwise. */
abstract class BaseApi implements Api {
  private final String name;
  private final String path;
  private final Grammar grammar;

  BaseApi(String name, String path, Grammar grammar) {
    this.name = name;
    this.path = path;
    this.grammar = grammar;
  }

  @Override
  public final String name() {
    return name;
  }

  @Override
  public final String path() {
    return path;
  }

  @Override
  public final Grammar grammar() {
    return grammar;
  }

  @Override
  public abstract BaseJudge judge();

  @Override
  public final Outcome judge(byte[] body) {
    return judge().whole(body);
  }

  @Override
  public byte[] errorBody(Failure failure) {
    return ErrorShapes.openAi(failure).getBytes(UTF_8);
  }

  @Override
  public byte[] errorEvent(Failure failure) {
    return ("data: " + ErrorShapes.openAi(failure) + "\n\n").getBytes(UTF_8);
  }

  @Override
  public final String toString() {
    return name;
  }
}
