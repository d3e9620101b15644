package dev.sluice.store.memory;

import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.time.ManualClock;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.Operation;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Explores interleavings for a result that no sequential order gives, and for a thread that must wait for another. */
@Tag("long")
public class MemoryStoreLincheckTest {
    /** Two counters that already exist, one full and one with room, under windows of two ticks. */
    public abstract static class Counters {
        static final Limit LIMIT = new Limit(2, 2);

        // Hashing keeps a digest for each thread, which Lincheck would take for shared state.
        static final CounterKey A = CounterKey.of("a");
        static final CounterKey B = CounterKey.of("b");
        static final CounterKey C = CounterKey.of("c");

        final CounterSpec spec;
        final MemoryStore store;

        /** For the first charge of each counter. */
        final Decision permit;

        private final AtomicLong now = new AtomicLong();

        Counters(Algorithm algorithm, long maxBytes) {
            spec = Charges.spec("r", algorithm, LIMIT);
            store = new MemoryStore(
                    new ManualClock(0) {
                        @Override
                        public long nowMicros() {
                            return now.get();
                        }
                    },
                    maxBytes);
            store.configure(List.of(spec));
            permit = Charges.decide(store, Mode.CONSUME, charge(A), charge(B));
            now.incrementAndGet();
            Charges.admits(store, charge(B));
        }

        Counters() {
            this(Algorithm.SLIDING_WINDOW, Long.MAX_VALUE);
        }

        final Charge charge(CounterKey key) {
            return new Charge(spec, key, List.of(LIMIT), 1);
        }

        @Operation
        public void advance() {
            now.incrementAndGet();
        }

        @Operation(nonParallelGroup = "sweeper")
        public void sweep() {
            store.sweep();
        }

        @Operation
        public String takeA() {
            Decision result = Charges.decide(store, Mode.CONSUME, charge(A));
            return result.verdict()
                    + (result.failed() ? "" : " " + Charges.reading(result).remaining() + " " + result.waitMicros());
        }
    }

    public static class OneAtATime extends Counters {
        @Operation
        public void refundA() {
            store.decide(List.of(charge(A)), Mode.REFUND).join();
        }
    }

    public static class TwoAtATime extends Counters {
        @Operation
        public boolean takeBoth() {
            return Charges.admits(store, charge(A), charge(B));
        }

        @Operation
        public boolean takeBothReversed() {
            return Charges.admits(store, charge(B), charge(A));
        }

        @Operation
        public boolean takeB() {
            return Charges.admits(store, charge(B));
        }
    }

    /** A third counter, whose log is open and has room for a few charges in place. */
    public static class InPlace extends Counters {
        private static final Limit ROOMY = new Limit(10, 2);

        public InPlace() {
            IntStream.range(0, 5).forEach(i -> Charges.admits(store, roomy()));
        }

        final Charge roomy() {
            return new Charge(spec, C, List.of(ROOMY), 1);
        }

        @Operation
        public String takeInPlace() {
            Decision result = Charges.decide(store, Mode.CONSUME, roomy());
            return result.verdict() + " " + Charges.reading(result).remaining() + " "
                    + Charges.reading(result).resetMicros();
        }

        @Operation
        public boolean takeWithAnother() {
            return Charges.admits(store, roomy(), charge(B));
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {OneAtATime.class, InPlace.class, TwoAtATime.class})
    void chargesAreLinearizableAndObstructionFree(Class<?> operations) {
        check(operations, 20);
    }

    static void check(Class<?> operations, int scenarios) {
        new ModelCheckingOptions()
                .iterations(scenarios)
                .invocationsPerIteration(300)
                .threads(2)
                .actorsBefore(2)
                .actorsPerThread(3)
                .actorsAfter(3)
                .checkObstructionFreedom(true)
                // With the default of 10, a walk over the 16 bins of a nearly empty map is taken for a spin lock.
                .loopIterationsBeforeThreadSwitch(40)
                // The map locks a bin to add or unlink a counter. Everything that is done to a counter is checked.
                .addGuarantee(forClasses(ConcurrentHashMap.class.getName())
                        .allMethods()
                        .treatAsAtomic())
                // A pause of fixed length that reads nothing shared, which looks to Lincheck like a spin lock.
                .addGuarantee(
                        forClasses(Attempt.class.getName()).methods("backOff").ignore())
                .check(operations);
    }
}
