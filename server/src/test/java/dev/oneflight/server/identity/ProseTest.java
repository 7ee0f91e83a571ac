package dev.oneflight.server.identity;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProseTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "Где заказ?|где  заказ?",
        "`  WHERE is\r\nmy\u00a0card? `|where is my card?",
        "Where\tis my card?|where is my card?",
        "Café fermé ?|CAFE\u0301 FERME\u0301\u202f?",
        "Πού είναι ο λογαριασμός;|ΠΟΎ ΕΊΝΑΙ Ο ΛΟΓΑΡΙΑΣΜΌΣ;",
        "İptal nedir?|iptal nedir?",
        "注文は\u3000どこ？|注文は どこ？",
        "What's the fee (in USD) for $1,000.50 at 9:30?|what's the fee (in usd) for $1,000.50 at 9:30?",
        "Is support open 24/7?|is support open 24/7?",
        "How do I update my e-mail? Thanks; bye|how do i update my E-mail? thanks; bye",
        "How do I select a plan?|how do I SELECT a plan?"
      })
  void foldsWhatAPersonTyped(String first, String second) {
    assertThat(Prose.fold(first)).isNotNull().isEqualTo(Prose.fold(second));
  }

  @ParameterizedTest
  @CsvSource({"Maße, Masse", "x², x2", "résumé, resume", "a b, ab", "sık, sik", "Why?, Why"})
  void keepsDifferentWordsApart(String first, String second) {
    assertThat(Prose.fold(first)).isNotNull().isNotEqualTo(Prose.fold(second));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Explain `Foo`",
        "SELECT Name FROM Users",
        "Why does select a, b\nfrom T fail?",
        "update Users set Active to 1",
        "{\"Name\": 1}",
        "Open Report.PDF",
        "Открой Отчёт.docx",
        "What is in src/Main",
        "What is in C:\\Temp",
        "See https://example.com/AbC",
        "Mail Ann@example",
        "What does getUser do?",
        "What is MAX_SIZE?",
        "print(X)",
        "x = Y",
        "What does tar -X do?",
        "git checkout Main",
        "Why is $Path empty?",
        "int A;",
        "if a:\n  B",
        "if a\n\tB",
        "Name: Ann\nAge: 3",
        "import Foo",
        "Fix my Makefile",
        "<B>hi",
        "Decode aGVsbG8",
        "Name\tAge\nAnn\t3"
      })
  void leavesAloneWhatMayNotBeProse(String text) {
    assertThat(Prose.fold(text)).isNull();
  }

  @Test
  void leavesAloneWhatNobodyTypes() {
    assertThat(Prose.fold("Word ".repeat(2000))).isNull();
    assertThat(Prose.fold("a" + "\u0301\u0316".repeat(100))).isNull();
  }
}
