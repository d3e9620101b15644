package dev.sluice.store.memory;

import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.Charges;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import dev.sluice.core.ManualClock;
import dev.sluice.core.Mode;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.Operation;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Explores interleavings for a result that no sequential order gives, and for a thread that must wait for another. */
public class MemoryStoreLincheckTest {
    /** Two counters that already exist, one full and one with room, under windows of two ticks. */
    public abstract static class Counters {
        private static final Limit LIMIT = new Limit(2, 2);
        private static final CounterSpec SPEC = Charges.spec("r", Algorithm.SLIDING_WINDOW, LIMIT);

        private final AtomicLong now = new AtomicLong();
        final MemoryStore store = new MemoryStore(
                new ManualClock(0) {
                    @Override
                    public long nowMicros() {
                        return now.get();
                    }
                },
                Long.MAX_VALUE);

        Counters() {
            store.configure(List.of(SPEC));
            Charges.admits(store, charge("a"), charge("b"));
            now.incrementAndGet();
            Charges.admits(store, charge("b"));
        }

        static Charge charge(String key) {
            return new Charge(SPEC, key, List.of(LIMIT), 1);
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
            Charge charge = charge("a");
            return Charges.admits(store, charge) + " " + charge.remaining(0) + " " + charge.waitMicros();
        }
    }

    public static class OneAtATime extends Counters {
        @Operation
        public void refundA() {
            store.decide(List.of(charge("a")), Mode.REFUND).join();
        }
    }

    public static class TwoAtATime extends Counters {
        @Operation
        public boolean takeBoth() {
            return Charges.admits(store, charge("a"), charge("b"));
        }

        @Operation
        public boolean takeBothReversed() {
            return Charges.admits(store, charge("b"), charge("a"));
        }

        @Operation
        public boolean takeB() {
            return Charges.admits(store, charge("b"));
        }
    }

    /** A third counter, whose log is open and has room for a few charges in place. */
    public static class InPlace extends Counters {
        private static final Limit ROOMY = new Limit(10, 2);

        public InPlace() {
            IntStream.range(0, 5).forEach(i -> Charges.admits(store, roomy()));
        }

        private static Charge roomy() {
            return new Charge(Counters.SPEC, "c", List.of(ROOMY), 1);
        }

        @Operation
        public String takeInPlace() {
            Charge charge = roomy();
            return Charges.admits(store, charge) + " " + charge.remaining(0) + " " + charge.resetMicros(0);
        }

        @Operation
        public boolean takeWithAnother() {
            return Charges.admits(store, roomy(), charge("b"));
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {OneAtATime.class, InPlace.class, TwoAtATime.class})
    void isLinearizableAndObstructionFree(Class<?> operations) {
        new ModelCheckingOptions()
                .iterations(20)
                .invocationsPerIteration(300)
                .threads(2)
                .actorsBefore(2)
                .actorsPerThread(3)
                .actorsAfter(3)
                .checkObstructionFreedom(true)
                // The map locks a bin to add or unlink a counter. Everything that is done to a counter is checked.
                .addGuarantee(forClasses(ConcurrentHashMap.class.getName())
                        .allMethods()
                        .treatAsAtomic())
                // A pause of fixed length that reads nothing shared, which looks to Lincheck like a spin lock.
                .addGuarantee(forClasses(AppendableLog.class.getName())
                        .methods("backOff")
                        .ignore())
                .check(operations);
    }
}
