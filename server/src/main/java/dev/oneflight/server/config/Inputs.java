package dev.oneflight.server.config;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.io.ByteStreams;
import com.google.common.io.CharStreams;
import dev.oneflight.server.common.Digest;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** The variables and files behind one reading of the config, and the warnings that it gave. */
final class Inputs {
  private static final int LARGEST_FILE = 3 << 20;
  private static final Digest UNREADABLE = new Digest(0, 0, 0, 0);
  private static final Pattern VARIABLE = Pattern.compile("[A-Z_][A-Z0-9_]*|[a-z_]+");
  private static final Pattern COMMENT = Pattern.compile("(?m)(^|\\s)#.*$");
  private static final Splitter SECRETS =
      Splitter.on(CharMatcher.anyOf(",\r\n")).trimResults().omitEmptyStrings();

  private final Map<String, String> env;
  private final Map<Path, Digest> files = new HashMap<>();
  private final List<String> warnings = new ArrayList<>();

  Inputs(Map<String, String> env) {
    this.env = env;
  }

  /** What {@code file} holds now, for comparison with {@link #files}. */
  static Digest version(Path file) {
    try {
      return Digest.of(bytes(file));
    } catch (IOException e) {
      return UNREADABLE;
    }
  }

  /** The version of each file as it was read, including those that could not be. */
  Map<Path, Digest> files() {
    return files;
  }

  List<String> warnings() {
    return warnings;
  }

  void warn(Value place, String remark) {
    warnings.add(place.at(remark));
  }

  String text(Path file) throws IOException {
    files.put(file, UNREADABLE);
    byte[] bytes = bytes(file);
    files.put(file, Digest.of(bytes));
    try {
      return CharStreams.toString(new UnicodeReader(new ByteArrayInputStream(bytes)));
    } catch (CharacterCodingException e) {
      throw new IOException(file + " (not UTF-8 text; save it as UTF-8)", e);
    }
  }

  /** The text of the file that {@code name} names. */
  String text(Value name) {
    try {
      return text(name.fileName());
    } catch (IOException e) {
      throw name.error("cannot read " + e.getMessage());
    }
  }

  /** The secrets behind the settings {@code stem}_env and {@code stem}_file. */
  List<String> secrets(Section section, String stem) {
    List<String> secrets = new ArrayList<>();
    section.find(stem + "_env").ifPresent(name -> secrets.addAll(split(name, variable(name))));
    section
        .find(stem + "_file")
        .ifPresent(name -> secrets.addAll(split(name, COMMENT.matcher(text(name)).replaceAll(""))));
    return secrets;
  }

  private String variable(Value name) {
    String value = env.get(name.text());
    if (value == null) {
      // Text that does not look like a variable's name may be the secret itself.
      throw name.error(
          VARIABLE.matcher(name.text()).matches()
              ? "the environment variable " + name.text() + " is not set"
              : "no environment variable has that name; give a bare name, such as MY_SECRET");
    }
    return value;
  }

  private static List<String> split(Value name, String text) {
    List<String> secrets = SECRETS.splitToList(text);
    if (secrets.isEmpty()) {
      throw name.error(name.text() + " is empty");
    }
    if (!secrets.stream().allMatch(CharMatcher.inRange('!', '~')::matchesAllOf)) {
      throw name.error(
          name.text()
              + " has a space or a character outside ASCII in a secret;"
              + " separate secrets with commas or line breaks");
    }
    return secrets;
  }

  private static byte[] bytes(Path file) throws IOException {
    // Unlike those of Files, this stream's exceptions give the reason as well as the name.
    try (InputStream in = new FileInputStream(file.toFile())) {
      byte[] bytes = ByteStreams.toByteArray(ByteStreams.limit(in, LARGEST_FILE + 1));
      if (bytes.length > LARGEST_FILE) {
        throw new IOException(file + " (larger than 3MiB)");
      }
      return bytes;
    }
  }
}
