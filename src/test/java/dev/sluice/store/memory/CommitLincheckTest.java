package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Mode;
import java.util.List;
import java.util.stream.IntStream;
import org.jetbrains.lincheck.datastructures.Operation;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Explores commits across rings. It is a class of its own so that it can run beside the other explorations. */
@Tag("long")
public class CommitLincheckTest {
    /** Three counters whose rings all have room, so that a commit changes each of them in place. */
    public static class AcrossRings extends MemoryStoreLincheckTest.InPlace {
        private static final CounterKey D = CounterKey.of("d");
        private static final CounterKey E = CounterKey.of("e");

        public AcrossRings() {
            IntStream.range(0, 5).forEach(i -> List.of(D, E).forEach(key -> Charges.admits(store, roomy().onKey(key))));
        }

        @Override
        public void sweep() {}

        private String take(CounterKey one, CounterKey other) {
            Decision result = Charges.decide(store, Mode.CONSUME, roomy().onKey(one), roomy().onKey(other));
            return result.verdict() + " " + result.readings();
        }

        @Operation
        public String takeTwo() {
            return take(C, D);
        }

        @Operation
        public String takeTwoOthers() {
            return take(E, D);
        }

        @Operation
        public String takeTheThirdPair() {
            return take(E, C);
        }
    }

    /** Each scenario takes several seconds, because every operation is a commit. */
    @Test
    void commitsAcrossRingsAreLinearizableAndObstructionFree() {
        MemoryStoreLincheckTest.check(AcrossRings.class, 8);
    }
}
