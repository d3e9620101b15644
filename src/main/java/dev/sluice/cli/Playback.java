package dev.sluice.cli;

import dev.sluice.core.ManualClock;
import dev.sluice.core.Micros;
import dev.sluice.core.Verdict;
import dev.sluice.decision.Decision;
import dev.sluice.limiter.Limiter;
import dev.sluice.rules.RuleSet;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.util.ThrottledLog;
import java.io.PrintWriter;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Puts logged requests to the limiter, on the log's clock. */
final class Playback {
    private static final ThrottledLog LOG = new ThrottledLog(Playback.class);
    private static final int TRACKED_CLIENTS = 50_000;
    private static final int MAX_WAITERS = 10_000;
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
        this.limiter = new Limiter(rules, store, clock, new Limiter.Options(region, TRACKED_CLIENTS, MAX_WAITERS));
        this.decisions = decisions;
    }

    void play(LogLine line) {
        clock.advanceTo(line.timeMicros());
        CompletableFuture<Decision> answer = limiter.decideOrWait(LogFormat.request(line.text()));
        if (answer.isDone() && answer.join().verdict() == Verdict.FULL && clock.nowMicros() >= nextFullSweepMicros) {
            // The service would have swept many times since the line before.
            nextFullSweepMicros = clock.nowMicros() + Micros.SECOND;
            store.sweepAll();
            answer = limiter.decideOrWait(LogFormat.request(line.text()));
        }
        LOG.watch(answer.thenAccept(decision -> record(line, decision)), "A logged request could not be decided");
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
        // Longer than any queue's wait.
        clock.advance(Micros.DAY);
        return new Report(
                requests,
                allowed,
                full,
                skipped,
                limiter.rules().rules(),
                limiter.statistics().byRule());
    }
}
