package dev.sluice.bench;

import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.Limit;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.EnumSet;
import java.util.function.Predicate;

/** The heap that each limiter holds, keys and map included. */
@SuppressWarnings("ReachabilityFenceUsage") // After a failure nothing is measured.
public final class Footprint {
    private Footprint() {}

    public static void main(String[] args) throws InterruptedException {
        for (Contender contender : EnumSet.complementOf(EnumSet.of(Contender.OTHER_BUILD))) {
            System.out.printf(
                    "%-13s %4.0f bytes a client at a limit of 3%n", contender, bytesPerClient(contender, 1_000_000, 3));
        }
        System.out.printf(
                "%-13s %4.1f bytes a request in full logs of 1,000%n",
                Contender.SLUICE, bytesPerClient(Contender.SLUICE, 10_000, 1_000) / 1_000);

        // A log's array is largest once it has been copied while full, which takes a window's turnover.
        ManualClock clock = new ManualClock(0);
        for (int limit : new int[] {3, 1_000}) {
            int clients = 3_000_000 / limit;
            long before = heap();
            Store store = new MemoryStore(clock, Long.MAX_VALUE);
            for (int i = 0; i < 3 * limit; i++) {
                clock.advance(1);
                for (int client = 0; client < clients; client++) {
                    Charges.admits(store, Charges.sliding("r", "client-" + client, new Limit(limit, limit)));
                }
            }
            System.out.printf(
                    "%-13s %4d bytes a client in busy logs of %d%n",
                    Contender.SLUICE, (heap() - before) / clients, limit);
            Reference.reachabilityFence(store);
        }
    }

    private static double bytesPerClient(Contender contender, int clients, int limit) throws InterruptedException {
        // The first use loads classes and opens jars, which takes megabytes that belong to no client.
        var unusedFirst = contender.limiter(limit, Duration.ofHours(1)).test("first");
        long before = heap();
        Predicate<String> limiter = contender.limiter(limit, Duration.ofHours(1));
        for (int client = 0; client < clients; client++) {
            String name = "client-" + client;
            for (int i = 0; i < limit; i++) {
                var unused = limiter.test(name);
            }
        }
        // Until the sweeper has ended its pass, which takes ten seconds, it keeps the tables that the map has outgrown.
        Thread.sleep(contender == Contender.SLUICE ? 15_000 : 0);
        long bytes = heap() - before;
        Reference.reachabilityFence(limiter);
        return (double) bytes / clients;
    }

    private static long heap() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}
