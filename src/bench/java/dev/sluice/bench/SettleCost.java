package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.api.Call;
import dev.sluice.api.EmbeddedBuilder;
import dev.sluice.api.Permit;
import dev.sluice.api.RateLimiter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What it costs to correct a charge, by how many charges came after it. The argument is the port of an empty Redis. */
public final class SettleCost {
    private static final int BATCH = 100;
    private static final int BATCHES = 100;
    private static final Call CALL = Call.anonymous().costing(10);
    private static final Pattern SCRIPT_MICROS = Pattern.compile("cmdstat_evalsha:calls=\\d+,usec=(\\d+)");

    private SettleCost() {}

    public static void main(String[] args) {
        int run = 0;
        // The first pair warms the compiler up.
        for (int later : new int[] {1_000, 300_000, 1_000, 300_000}) {
            double nanos = measure(limiter(run++), later, System::nanoTime);
            System.out.printf("memory, behind %,7d: %6.2f microseconds%n", later, nanos / 1_000);
        }
        for (int later : new int[] {1_000, 300_000}) {
            double micros =
                    measure(limiter(run++).redis("redis://127.0.0.1:" + args[0]), later, () -> scriptMicros(args[0]));
            System.out.printf("Redis,  behind %,7d: %6.2f microseconds in the script%n", later, micros);
        }
    }

    private static EmbeddedBuilder limiter(int run) {
        return RateLimiter.embedded()
                .storeTimeout(Duration.ofSeconds(30))
                .rules("rules: [{name: r" + run + ", per: global, cost: reported, limits: 100000000/hour}]");
    }

    /** Keeps this many permits open, and returns how far the meter moves while the oldest is settled. */
    private static double measure(EmbeddedBuilder builder, int later, LongSupplier meter) {
        try (RateLimiter limiter = builder.build()) {
            Deque<Permit> open = new ArrayDeque<>();
            long total = 0;
            // The first batch is not counted, because its first settlement may change the log's form.
            for (int batch = -1; batch < BATCHES; batch++) {
                while (open.size() < later + BATCH) {
                    open.add(limiter.tryAcquire(CALL));
                }
                long before = meter.getAsLong();
                for (int i = 0; i < BATCH; i++) {
                    Permit oldest = open.remove();
                    oldest.reportCost(i % 2 == 0 ? 3 : 25);
                    oldest.close();
                }
                total += batch < 0 ? 0 : meter.getAsLong() - before;
            }
            long used = 100_000_000
                    - limiter.tryAcquire(CALL.costing(0)).remaining().orElseThrow();
            if (used != 10L * later + 14L * BATCH * (BATCHES + 1)) {
                throw new IllegalStateException("Not every correction took effect: " + used);
            }
            return (double) total / (BATCH * BATCHES);
        }
    }

    private static long scriptMicros(String port) {
        try {
            Process cli = new ProcessBuilder("redis-cli", "-p", port, "INFO", "commandstats").start();
            Matcher micros =
                    SCRIPT_MICROS.matcher(new String(cli.getInputStream().readAllBytes(), UTF_8));
            return Long.parseLong(micros.results().findFirst().orElseThrow().group(1));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
