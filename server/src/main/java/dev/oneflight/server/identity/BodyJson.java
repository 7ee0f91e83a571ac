package dev.oneflight.server.identity;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.core.json.UTF8StreamJsonParser;
import com.fasterxml.jackson.core.sym.ByteQuadsCanonicalizer;
import dev.oneflight.server.common.Refusal;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Makes parsers of UTF-8 bytes whose table of keys is bounded. Jackson's own outlives the request,
 * and takes quadratic time to fill with long keys. Turning it off gives a parser of characters,
 * which has no byte offsets. Thread-safe.
 */
public final class BodyJson extends JsonFactory {
  private static final long serialVersionUID = 1;
  private static final byte[] BOM = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};

  /** A key up to this long has a slot of its own in the table, and is cheap to add. */
  private static final int SHORT_KEY = 12;

  private static final int MAX_LONG_KEY_CHARS = 1_000_000;

  /** The shared table starts afresh once it has been given this much. */
  private static final int MAX_SHARED_CHARS = 32_000;

  private record Table(ByteQuadsCanonicalizer keys, AtomicLong chars) {
    Table() {
      this(ByteQuadsCanonicalizer.createRoot(), new AtomicLong());
    }
  }

  private transient volatile Table shared = new Table();

  public BodyJson(int maxStringLength) {
    super(
        new JsonFactoryBuilder()
            .disable(Feature.INTERN_FIELD_NAMES)
            .disable(Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
            .streamReadConstraints(
                StreamReadConstraints.builder().maxStringLength(maxStringLength).build()));
  }

  @Override
  protected JsonParser _createParser(byte[] bytes, int from, int length, IOContext context) {
    int to = from + length;
    boolean marked =
        Arrays.equals(bytes, from, Math.min(to, from + BOM.length), BOM, 0, BOM.length);
    return new Parser(context, shared, bytes, from, to, marked ? BOM.length : 0);
  }

  /** Throws a {@link Refusal} when its input has too much in distinct long keys. */
  private final class Parser extends UTF8StreamJsonParser {
    private final Table table;
    private int knownKeys;
    private int longKeyChars;

    Parser(IOContext context, Table table, byte[] bytes, int from, int to, int skipped) {
      super(
          context,
          _parserFeatures,
          null,
          null,
          table.keys.makeChild(_factoryFeatures),
          bytes,
          from + skipped,
          to,
          skipped,
          false);
      this.table = table;
      this.knownKeys = _symbols.size();
    }

    @Override
    public @Nullable JsonToken nextToken() throws IOException {
      JsonToken token = super.nextToken();
      if (token == JsonToken.FIELD_NAME && _symbols.size() != knownKeys) {
        knownKeys = _symbols.size();
        added(currentName().length());
      }
      return token;
    }

    @Override
    public @Nullable String nextFieldName() throws IOException {
      return nextToken() == JsonToken.FIELD_NAME ? currentName() : null;
    }

    @Override
    protected void _releaseBuffers() throws IOException {
      // A parse that fails right after a new key has added it too.
      if (_symbols.size() != knownKeys) {
        share(String.valueOf(_parsingContext.getCurrentName()).length());
      }
      super._releaseBuffers();
    }

    private void added(int chars) {
      share(chars);
      longKeyChars += chars > SHORT_KEY ? chars : 0;
      if (longKeyChars > MAX_LONG_KEY_CHARS) {
        throw Refusal.invalid(
            "the body's distinct long keys add up to over " + MAX_LONG_KEY_CHARS + " characters");
      }
    }

    private void share(int chars) {
      if (table.chars.addAndGet(chars) > MAX_SHARED_CHARS && shared.equals(table)) {
        shared = new Table();
      }
    }
  }
}
