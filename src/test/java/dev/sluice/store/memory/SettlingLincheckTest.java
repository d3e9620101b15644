package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Mode;
import org.jetbrains.lincheck.datastructures.Operation;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks permits, the other algorithms and a full budget. It is a class of its own, so that it can run beside the others. */
@Tag("long")
public class SettlingLincheckTest {
    /** Cancelling a permit races with charges on its counter, alone and together with another. */
    public static class Cancelling extends MemoryStoreLincheckTest.Counters {
        public Cancelling() {
            this(Algorithm.SLIDING_WINDOW);
        }

        Cancelling(Algorithm algorithm) {
            super(algorithm, Long.MAX_VALUE);
        }

        @Operation(runOnce = true)
        public void cancelA() {
            store.settle(permit.receipts().get(0), 0).join();
        }

        @Operation
        public boolean takeBoth() {
            return Charges.admits(store, charge(A), charge(B));
        }
    }

    public static class CancellingInABucket extends Cancelling {
        public CancellingInABucket() {
            super(Algorithm.TOKEN_BUCKET);
        }
    }

    public static class CancellingInAFixedWindow extends Cancelling {
        public CancellingInAFixedWindow() {
            super(Algorithm.FIXED_WINDOW);
        }
    }

    /** The budget holds the two counters and no third. Nothing is freed, so the answers never depend on timing. */
    public static class FullBudget extends MemoryStoreLincheckTest.Counters {
        private static final long TWO_COUNTERS = new CancellingInAFixedWindow().store.usedBytes();

        public FullBudget() {
            super(Algorithm.FIXED_WINDOW, TWO_COUNTERS);
        }

        @Override
        public void sweep() {}

        @Operation
        public Verdict takeWithANewcomer() {
            return Charges.decide(store, Mode.CONSUME, charge(A), charge(C)).verdict();
        }

        @Operation
        public long usedBytes() {
            return store.usedBytes();
        }
    }

    /** These reuse the steps that are explored by {@link MemoryStoreLincheckTest}, so fewer scenarios cover what they add. */
    @ParameterizedTest
    @ValueSource(
            classes = {Cancelling.class, CancellingInABucket.class, CancellingInAFixedWindow.class, FullBudget.class})
    void soArePermitsTheOtherAlgorithmsAndAFullBudget(Class<?> operations) {
        MemoryStoreLincheckTest.check(operations, 5);
    }
}
