package dev.oneflight.server.config;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.oneflight.server.common.StartupException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigErrorsTest {
  private static final String FLAG = "http://127.0.0.1:9";
  private static final Map<String, String> ENV =
      Map.of(
          "ONE", "sk-secret", "TWO", "other,sk-secret", "BLANK", " ", "WORDS", "Bearer sk-secret");

  @TempDir Path dir;

  /** In the table, a semicolon in the YAML stands for a line break. */
  @ParameterizedTest
  @CsvFileSource(resources = "mistakes.txt", delimiterString = " => ")
  void aMistakeGetsItsFileLineAndMeaning(String yaml, int line, String message) throws IOException {
    Path file = Files.writeString(dir.resolve("c.yaml"), yaml.replace(";", "\r\n"));

    assertThatThrownBy(new ConfigSource(file, FLAG, null, ENV)::read)
        .isInstanceOf(StartupException.class)
        .hasMessageStartingWith(file + ":" + line + ": ")
        .hasMessageContaining(message)
        .hasMessageNotContaining("\n")
        .hasMessageNotContaining("sk-secret");
  }

  @ParameterizedTest
  @CsvSource({
    "api.openai.com/v1, must start with http",
    "localhost:8000, must start with http",
    "ftp://host.example, must start with http",
    "http://a b/, illegal character",
    "http://host.example:99999, a port is 1 to 65535",
    "https://me:sk-secret@host.example, a user or password",
    "https://api.openai.com/v1/chat/completions, leave out the final /chat/completions"
  })
  void aBadUrlIsExplainedAndNeverQuoted(String url, String message) {
    assertThatThrownBy(new ConfigSource(null, url, null, ENV)::read)
        .hasMessageStartingWith("--upstream: ")
        .hasMessageContaining(message)
        .hasMessageNotContaining("sk-secret");
  }

  @Test
  void mistakesInFlagsNameTheFlag() {
    assertThatThrownBy(new ConfigSource(null, null, null, ENV)::read)
        .hasMessageContaining("pass --upstream URL");
    assertThatThrownBy(new ConfigSource(null, FLAG, "fak", ENV)::read)
        .hasMessage("--policy: unknown policy 'fak'; did you mean 'faq'?");
    assertThatThrownBy(new ConfigSource(dir.resolve("gone.yaml"), FLAG, null, ENV)::read)
        .hasMessageStartingWith("--config: cannot read " + dir.resolve("gone.yaml"));
  }
}
