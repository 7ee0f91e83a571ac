package dev.oneflight.server.config;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.oneflight.server.common.Digest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

class LiveConfigTest {
  private static final String TENANTS = "tenants:\n  bank: {tokens_file: tokens}\n";

  private final Logger logger = (Logger) LoggerFactory.getLogger(LiveConfig.class);
  private final ListAppender<ILoggingEvent> log = new ListAppender<>();

  @TempDir Path dir;
  private Path file;
  private LiveConfig config;

  @BeforeEach
  void start() throws IOException {
    log.start();
    logger.addAppender(log);
    logger.setAdditive(false);
    write("tokens", "first");
    file = write("c.yaml", ttl(1));
    config = new LiveConfig(new ConfigSource(file, "http://127.0.0.1:9", null, Map.of()));
  }

  @AfterEach
  void stop() {
    logger.detachAppender(log);
    logger.setAdditive(true);
  }

  @Test
  void anUnchangedFileIsNotReadAgain() throws IOException {
    Config before = config.get();
    write("c.yaml", ttl(1));

    assertThat(settled()).isSameAs(before);
  }

  @Test
  void followsAnEditorsRename() throws IOException {
    Files.move(write("c.yaml.tmp", ttl(2)), file, ATOMIC_MOVE);

    assertThat(ttlOf(settled())).isEqualTo(2);
  }

  @Test
  void followsTheSymlinkSwapsOfAKubernetesVolume() throws IOException {
    Files.delete(file);
    Files.createSymbolicLink(file, Path.of("..data/c.yaml"));
    for (int version = 2; version <= 3; version++) {
      Path folder = Files.createDirectory(dir.resolve("..v" + version));
      Files.writeString(folder.resolve("c.yaml"), ttl(version));
      Path link = Files.createSymbolicLink(dir.resolve("..data_tmp"), folder);
      Files.move(link, dir.resolve("..data"), ATOMIC_MOVE);

      assertThat(ttlOf(settled())).isEqualTo(version);
    }
  }

  @Test
  void followsATokenFileButNotToNothing() throws IOException {
    write("tokens", "second");
    assertThat(settled().tenants().get(0).tokens()).containsExactly(Digest.of("second"));

    write("tokens", "");
    assertThat(settled().tenants().get(0).tokens()).containsExactly(Digest.of("second"));
  }

  @Test
  void aFileThatIsStillChangingIsPassedOver() throws IOException {
    Config before = config.get();
    for (String sofar : List.of("s", "sec", "second")) {
      write("tokens", sofar);
      config.poll();
      assertThat(config.get()).isSameAs(before);
    }
    config.poll();

    assertThat(config.get().tenants().get(0).tokens()).containsExactly(Digest.of("second"));
  }

  @Test
  void aBadEditIsReportedOnceAndAGoodOneFollows() throws IOException {
    write("c.yaml", ttl(2).replace("2s", "soon"));
    settled();

    assertThat(ttlOf(settled())).isEqualTo(1);
    assertThat(messages())
        .singleElement()
        .asString()
        .startsWith("Keeping the config in force: " + file + ":1: policies.default.ttl: 'soon'");

    write("c.yaml", ttl(3));
    assertThat(ttlOf(settled())).isEqualTo(3);
  }

  @Test
  void anEditThatNamesAMissingFileTakesEffectWhenTheFileComes() throws IOException {
    write("c.yaml", ttl(2).replace(": tokens", ": later"));
    assertThat(ttlOf(settled())).isEqualTo(1);

    write("later", "second");
    assertThat(ttlOf(settled())).isEqualTo(2);
  }

  @Test
  void noPrefixOfTheFileAndNoDeletionDropsTheTenants() throws IOException {
    for (int length = 0; length <= ttl(2).length(); length++) {
      write("c.yaml", ttl(2).substring(0, length));
      assertThat(settled().tenants()).as("after %d characters", length).hasSize(1);
    }
    Files.delete(file);

    assertThat(settled().tenants()).hasSize(1);
    assertThat(messages()).anyMatch(line -> line.contains("'tenants' is gone"));
  }

  @Test
  void staleWithNothingKeptIsAcceptedWithAWarning() throws IOException {
    write("c.yaml", TENANTS + "policies: {quick: {on_timeout: stale}}");

    assertThat(settled().policies()).containsKey("quick");
    assertThat(messages().get(0)).startsWith(file + ":3: policies.quick: 'on_timeout: stale'");
  }

  private Config settled() {
    config.poll();
    config.poll();
    return config.get();
  }

  private List<String> messages() {
    return log.list.stream().map(ILoggingEvent::getFormattedMessage).toList();
  }

  private Path write(String name, String text) throws IOException {
    return Files.writeString(dir.resolve(name), text);
  }

  private static String ttl(int seconds) {
    return "policies: {default: {ttl: " + seconds + "s}}\n" + TENANTS;
  }

  private static long ttlOf(Config config) {
    return config.policies().get("default").ttl().toSeconds();
  }
}
