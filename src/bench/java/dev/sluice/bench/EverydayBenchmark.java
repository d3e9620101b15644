package dev.sluice.bench;

import dev.sluice.api.EverydayRules;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Admissions of a client picked at random, under everyday rules. Run it with {@code -prof gc} for the bytes of a call. */
@State(Scope.Benchmark)
public class EverydayBenchmark {
    @Param
    public EverydayRules rules;

    @Param({"10000", "100000"})
    public int clients;

    @Param("SLUICE")
    public Contender withBuild;

    private String[] names;
    private String[] addresses;
    private BiPredicate<String, String> limiter;

    @Setup
    public void prepare() {
        names = Contender.clients(clients);
        addresses = IntStream.range(0, clients).mapToObj(rules::addressOf).toArray(String[]::new);
        limiter = withBuild.sluice(rules.text);
    }

    @Benchmark
    public void admit() {
        int client = ThreadLocalRandom.current().nextInt(clients);
        if (!limiter.test(names[client], addresses[client])) {
            throw new IllegalStateException("The limits are too low for this machine");
        }
    }
}
