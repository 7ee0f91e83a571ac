package dev.oneflight.server.identity;

import java.text.Normalizer;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Folds text that a person typed, in any language. Case and spacing can carry meaning in anything
 * else, so a text is prose only if nothing in it suggests otherwise.
 */
final class Prose {
  /** Longer text was pasted, not typed. */
  private static final int MAX_CHARS = 8192;

  /** Normalising takes quadratic time in the length of a run of combining marks. */
  private static final int MAX_MARKS = 8;

  private static final String CODE_SIGNS = "`{}[]<>=\\|_~^*@/\t";

  /** Statements that need no sign of code. It runs on folded text. */
  private static final Pattern STATEMENT =
      Pattern.compile(
          "\\b(?:select .{1,200} from|insert into|delete from|update \\S+ set|order by \\S+ (?:a|de)sc"
              + "|(?:create|drop|alter|truncate) (?:table|index|view|database|schema)"
              + "|sudo|git|npm|pip|grep|chmod|mkdir|curl|docker|kubectl"
              + "|makefile|dockerfile|readme)\\b"
              + "|^(?:select|import|def|class|cd|ls|rm|mv|cp|cat|echo) ");

  private static final Pattern STATEMENT_START =
      Pattern.compile("\\A\\s*(?:-\\s|\\p{Alnum}+: .*\\R)");

  private Prose() {}

  static boolean isProse(String text) {
    return text.length() <= MAX_CHARS
        && !hasSignOfCode(text)
        && !STATEMENT_START.matcher(text).lookingAt()
        && !STATEMENT.matcher(fold(text)).find();
  }

  /** Lower case, composed (NFC), with one space for each run of whitespace and none at the ends. */
  static String fold(String text) {
    StringBuilder spaced = new StringBuilder(text.length());
    boolean gap = false;
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      if (isSpace(c)) {
        gap = !spaced.isEmpty();
      } else {
        spaced.append(gap ? " " : "").append(c);
        gap = false;
      }
    }
    // A capital sigma has two small forms, and lower-casing U+0130 leaves its dot behind.
    String lower = nfc(spaced).replace('\u0130', 'i').toLowerCase(Locale.ROOT);
    return nfc(lower.replace('\u03c2', '\u03c3'));
  }

  private static boolean hasSignOfCode(String original) {
    String text = original.strip();
    int marks = 0;
    for (int at = 0; at < text.length(); at += Character.charCount(text.codePointAt(at))) {
      int c = text.codePointAt(at);
      int before = at == 0 ? ' ' : text.codePointBefore(at);
      char after = at + 1 == text.length() ? '\n' : text.charAt(at + 1);
      int type = Character.getType(c);
      boolean mark = type == Character.NON_SPACING_MARK || type == Character.COMBINING_SPACING_MARK;
      marks = mark ? marks + 1 : 0;
      if (marks > MAX_MARKS || CODE_SIGNS.indexOf(c) >= 0 || isCodeBetween(before, c, after)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isCodeBetween(int before, int c, char after) {
    return switch (c) {
      // A file or host name, a member, a variable, a colour.
      case '.', ':', '$', '#', '%' ->
          isAsciiLetter(after) || (c == '.' && isAsciiLetter(before) && Character.isDigit(after));
      // A call.
      case '(' -> isAsciiLetter(before) || after == ')';
      // A flag.
      case '-' -> (isSpace(before) || before == '-') && isAsciiLetter(after);
      case ';' -> isAsciiLetter(before) || before == ')' ? after == '\n' || after == '\r' : false;
      case '&', '+' -> after == c;
      // Indentation.
      case '\n' -> after == ' ';
      // camelCase.
      default -> c >= 'A' && c <= 'Z' && before >= 'a' && before <= 'z';
    };
  }

  private static boolean isAsciiLetter(int c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  }

  private static boolean isSpace(int c) {
    return Character.isWhitespace(c) || Character.isSpaceChar(c);
  }

  private static String nfc(CharSequence text) {
    return Normalizer.normalize(text, Normalizer.Form.NFC);
  }
}
