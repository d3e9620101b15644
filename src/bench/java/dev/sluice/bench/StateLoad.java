package dev.sluice.bench;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.store.disk.CounterJournal;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.SystemClock;
import java.io.IOException;
import java.nio.file.Path;

/** Saves so many counters, or times loading them in a new process: {@code save|load folder counters}. */
public final class StateLoad {
    private StateLoad() {}

    public static void main(String[] args) throws IOException {
        Clock clock = new SystemClock();
        MemoryStore store = new MemoryStore(clock, Long.MAX_VALUE / 2);
        int counters = Integer.parseInt(args[2]);
        long began = System.nanoTime();
        if (args[0].equals("save")) {
            Charge like = Charges.sliding("r", "", Charges.limit(3, 86_400));
            for (int i = 0; i < 3 * counters; i++) {
                Charges.admits(store, Charges.charge(like.spec(), "client-" + i / 3, like.limits(), 1));
            }
        }
        try (StateDirectory directory = new StateDirectory(Path.of(args[1]))) {
            CounterJournal journal = new CounterJournal(directory, store, clock);
            if (args[0].equals("save")) {
                journal.close();
            } else {
                System.out.printf(
                        "%,d of %,d counters loaded in %.2f s%n",
                        store.counters(), counters, (System.nanoTime() - began) / 1e9);
            }
        }
    }
}
