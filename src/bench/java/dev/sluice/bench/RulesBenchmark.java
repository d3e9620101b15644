package dev.sluice.bench;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.SystemClock;
import java.util.concurrent.ThreadLocalRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** A whole decision over 100,000 clients: under one rule, and under many rules with a tier that names every client. */
@State(Scope.Benchmark)
public class RulesBenchmark {
    @Param({"1", "100", "10000"})
    public int rules;

    /** The first segment of each rule's path. */
    @Param({"api", "*"})
    public String start;

    private final String[] clients = Contender.clients(100_000);
    private Limiter limiter;

    @Setup
    public void compile() {
        StringBuilder yaml = new StringBuilder();
        String overrides = "";
        if (rules > 1) {
            yaml.append("tiers: [{name: vip, match: {client: [")
                    .append(String.join(", ", clients))
                    .append("]}}]\n");
            overrides = ", overrides: [{match: {tier: vip}, limits: 2000/s}]";
        }
        yaml.append("rules:\n");
        for (int i = rules - 1; i >= 0; i--) {
            yaml.append(
                    "- {name: r%d, match: {path: /%s/r%d/**}, limits: 1000/s%s}\n".formatted(i, start, i, overrides));
        }
        Clock clock = new SystemClock();
        limiter = new Limiter(
                RuleSetReader.parse(yaml.toString()),
                new MemoryStore(clock, Long.MAX_VALUE),
                clock,
                new Limiter.Options(null, 0, 0));
    }

    @Benchmark
    public void decide() {
        String client = clients[ThreadLocalRandom.current().nextInt(clients.length)];
        Decision decision = limiter.decide(
                        Request.EMPTY.with("client", client).with("path", "/api/r0/items/7"), Asking.AT_ONCE)
                .join();
        if (!decision.allowed() || decision.receipts().size() != 1) {
            throw new IllegalStateException("One rule should have admitted the request");
        }
    }
}
