package dev.oneflight.loadtest.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.oneflight.loadtest.chaos.Soak.Resource;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SoakTest {
  private static boolean isFlat(int samples, IntToDoubleFunction heap) {
    return Soak.isFlat(
        IntStream.range(0, samples)
            .mapToObj(
                i ->
                    Map.of(
                        Resource.HEAP,
                        heap.applyAsDouble(i),
                        Resource.DIRECT,
                        24.0,
                        Resource.THREADS,
                        90.0,
                        Resource.FILES,
                        600.0,
                        Resource.KEYS,
                        9000.0))
            .toList(),
        new PrintWriter(Writer.nullWriter()));
  }

  @Test
  void noiseAndOneSpikeAreFlat() {
    assertThat(isFlat(30, i -> i == 28 ? 400 : 100 + i % 5)).isTrue();
  }

  @Test
  void aSteadyLeakIsNot() {
    assertThat(isFlat(30, i -> 100 + i)).isFalse();
  }

  @Test
  void tooFewSamplesOrAMissingMetricNeverPass() {
    assertThat(isFlat(3, i -> 100)).isFalse();
    assertThat(isFlat(30, i -> Double.NaN)).isFalse();
  }
}
