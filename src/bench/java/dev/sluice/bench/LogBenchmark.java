package dev.sluice.bench;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.SystemClock;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/**
 * A decision on a full log, by its length. Admitting, the clock moves just enough to free one entry each time. The
 * charge is reused, so that any allocation that {@code -prof gc} shows is the store's own.
 */
@State(Scope.Thread)
public class LogBenchmark {
    @Param({"10", "100000"})
    public int limit;

    @Param({"true", "false"})
    public boolean admitting;

    private final Clock real = new SystemClock();
    private long nowMicros;
    private long lastRealMicros;
    private Store store;
    private List<Charge> charges;

    @Setup
    public void fill() {
        // A real decision pays for a real reading of the clock, so this one does too.
        store = new MemoryStore(
                new ManualClock(0) {
                    @Override
                    public long nowMicros() {
                        lastRealMicros = Math.max(lastRealMicros, real.nowMicros());
                        return nowMicros;
                    }
                },
                Long.MAX_VALUE);
        charges = List.of(Charges.sliding("r", "ana", new Limit(limit, limit)));
        for (int i = 0; i < limit; i++) {
            nowMicros++;
            store.decide(charges, Mode.CONSUME).join();
        }
    }

    @Benchmark
    public void decide() {
        nowMicros += admitting ? 1 : 0;
        if (store.decide(charges, Mode.CONSUME).join().allowed() != admitting) {
            throw new IllegalStateException("The log is not full");
        }
    }
}
