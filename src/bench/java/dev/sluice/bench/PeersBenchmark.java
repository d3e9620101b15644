package dev.sluice.bench;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Decisions on a client picked at random. The counters show that a run admitted or refused as it was meant to. */
@State(Scope.Benchmark)
public class PeersBenchmark {
    @State(Scope.Thread)
    @AuxCounters
    public static class Outcomes {
        public long unintended;
    }

    @Param({"SLUICE", "BUCKET4J", "GUAVA", "RESILIENCE4J"})
    public Contender contender;

    @Param({"1", "100000"})
    public int clients;

    @Param({"true", "false"})
    public boolean admitting;

    /** A server makes each request's name anew, so it is in the cache but has no hash code yet. */
    @Param({"false", "true"})
    public boolean freshNames;

    private String[] names;
    private Predicate<String> limiter;

    @Setup
    public void prepare() {
        names = Contender.clients(clients);
        // To admit throughout, one client needs a limit above what the machine can decide.
        limiter = !admitting
                ? contender.limiter(3, Duration.ofHours(1))
                : clients == 1
                        ? contender.limiter(1_000_000, Duration.ofMillis(10))
                        : contender.limiter(1_000, Duration.ofSeconds(1));
        for (String name : names) {
            for (int i = 0; i < 3; i++) {
                var unused = limiter.test(name);
            }
        }
    }

    @Benchmark
    public void decide(Outcomes outcomes) {
        int client = ThreadLocalRandom.current().nextInt(clients);
        if (limiter.test(freshNames ? "client-" + client : names[client]) != admitting) {
            outcomes.unintended++;
        }
    }
}
