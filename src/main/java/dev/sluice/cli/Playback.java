package dev.sluice.cli;

import dev.sluice.core.ManualClock;
import dev.sluice.core.Micros;
import dev.sluice.core.Verdict;
import dev.sluice.limiter.Decision;
import dev.sluice.limiter.Limiter;
import dev.sluice.rules.RuleSet;
import dev.sluice.store.memory.MemoryStore;
import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;

/** Puts logged requests to the limiter, on the log's clock. */
final class Playback {
    private static final int TRACKED_CLIENTS = 50_000;
    private static final int SWEEP_EVERY = 4_096;

    private final ManualClock clock = new ManualClock(0);
    private final MemoryStore store =
            new MemoryStore(clock, Runtime.getRuntime().maxMemory() / 2);
    private final Limiter limiter;
    private final @Nullable PrintWriter decisions;
    private long requests;
    private long allowed;
    private long full;
    private long nextFullSweepMicros;

    /** With {@code decisions} given, each one is printed there. */
    Playback(RuleSet rules, @Nullable String region, @Nullable PrintWriter decisions) {
        this.limiter = new Limiter(rules, store, region, TRACKED_CLIENTS);
        this.decisions = decisions;
    }

    void play(LogLine line) {
        clock.advanceTo(line.timeMicros());
        Decision decision = limiter.decide(LogFormat.request(line.text())).join();
        if (decision.verdict() == Verdict.FULL && clock.nowMicros() >= nextFullSweepMicros) {
            nextFullSweepMicros = clock.nowMicros() + Micros.SECOND;
            // The service would have swept many times since the line before.
            store.sweepAll();
            decision = limiter.decide(LogFormat.request(line.text())).join();
        }
        record(line, decision);
    }

    private void record(LogLine line, Decision decision) {
        allowed += decision.allowed() ? 1 : 0;
        full += decision.failed() ? 1 : 0;
        if (++requests % SWEEP_EVERY == 0) {
            store.sweep();
        }
        if (decisions != null) {
            long wait = decision.waitMicros();
            decisions.println("{\"line\":" + line.number() + ",\"allowed\":" + decision.allowed()
                    + (wait == Micros.NEVER ? "" : ",\"retryAfterMs\":" + Micros.ceilMillis(wait)) + "}");
        }
    }

    Report finish(long skipped) {
        return new Report(requests, allowed, full, skipped, limiter.rules().rules(), limiter.tallies());
    }
}
