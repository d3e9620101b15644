package dev.sluice.server.audit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RepeatsTest {
    private final Repeats repeats = new Repeats();

    @Test
    void aLineTakesOnlyItsOwnRepeatsAndOnlyWhileItIsOpen() {
        assertThat(repeats.add(0, 0)).isFalse();
        int slot = repeats.open(0, 0);
        assertThat(List.of(repeats.add(0, 0), repeats.add(1, 0), repeats.add(0, 1L << 40)))
                .containsExactly(true, false, false);
        assertThat(repeats.close(slot)).isEqualTo(2);
        assertThat(repeats.add(0, 0)).isFalse();
    }

    @Test
    void aLineWithoutASlotStillCountsItsRequest() {
        List<Integer> slots =
                IntStream.range(0, 100).mapToObj(i -> repeats.open(i, 0)).toList();
        assertThat(slots).contains(Repeats.NO_PLACE);
        assertThat(slots).map(repeats::close).containsOnly(1L);
    }

    @Test
    void noRequestIsLostOrCountedForAnotherLineWhileThreadsRace() {
        LongAdder[] totals = {new LongAdder(), new LongAdder()};
        IntStream.range(0, 400_000).parallel().forEach(i -> {
            int line = i % 2;
            if (!repeats.add(line, (long) line << 40)) {
                int slot = repeats.open(line, (long) line << 40);
                totals[line].add(repeats.close(slot));
            }
        });
        assertThat(totals).extracting(LongAdder::sum).containsExactly(200_000L, 200_000L);
    }
}
