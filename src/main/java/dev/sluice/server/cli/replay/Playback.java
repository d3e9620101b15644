package dev.sluice.server.cli.replay;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.hold.Hold;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.rules.Metering;
import dev.sluice.rules.Response;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import dev.sluice.server.cli.log.LogLine;
import dev.sluice.store.flood.FloodControl;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.io.PrintWriter;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Replays logged requests against a limiter whose clock follows the log's timestamps. */
public final class Playback {
    private static final ThrottledLog LOG = new ThrottledLog(Playback.class);
    private static final int TRACKED_CLIENTS = 50_000;
    private static final int MAX_WAITERS = 10_000;
    private static final int SWEEP_EVERY = 4_096;

    /** The counters of the log do not fit in the heap, so any result would be wrong. */
    public static final class OutOfRoomException extends RuntimeException {
        OutOfRoomException(long counters) {
            super(
                    String.format(
                            Locale.ROOT,
                            "The log needs more than %,d counters at once, and they do not fit in memory. Raise -Xmx.",
                            counters),
                    null,
                    false,
                    false);
        }
    }

    private final ManualClock clock = new ManualClock(0);
    private final MemoryStore store;
    private final Limiter limiter;
    private final @Nullable PrintWriter decisions;
    private final Map<String, Demand> demands = new HashMap<>();
    private long maxDemandBytes;
    private long demandBytes;
    private long requests;
    private long allowed;
    private long full;
    private long nextSweep = SWEEP_EVERY;
    private long nextFullSweep;

    /** With {@code decisions} given, each one is printed there. */
    public Playback(RuleSet rules, @Nullable String region, long maxBytes, @Nullable PrintWriter decisions) {
        this.store = new MemoryStore(clock, maxBytes * 3 / 4);
        this.maxDemandBytes = maxBytes / 4;
        this.limiter = new Limiter(rules, store, clock, new Limiter.Options(region, TRACKED_CLIENTS, MAX_WAITERS));
        this.decisions = decisions;
        rules.rules().forEach(rule -> demands.put(rule.name(), new Demand(rule.spec())));
        limiter.statistics().listen(this::onOutcome);
    }

    /** Throws {@link BadInputException} for a request that the service would answer with 400. */
    public void play(Request request, long timeMicros, long line) {
        clock.advanceTo(timeMicros);
        if (FloodControl.isShort(store.usedBytes(), store.maxBytes())) {
            makeRoom();
        }
        CompletableFuture<Decision> answer = limiter.decide(request, Asking.IN_TURN);
        if (answer.isDone() && answer.join().verdict() == Verdict.FULL && requests >= nextFullSweep) {
            // A rule has reached max-counters. Sweep and retry, because a live service would have swept many times
            // since the previous line.
            store.sweepAll();
            nextFullSweep = requests + store.counters() / 64;
            answer = limiter.decide(request, Asking.IN_TURN);
        }
        LOG.watch(answer.thenAccept(decision -> record(line, decision)), "A logged request could not be decided");
    }

    /**
     * Sweeps the store, and gives up if that frees too little, because constant sweeping would make replay very slow.
     */
    private void makeRoom() {
        store.sweepAll();
        if (FloodControl.isShort(store.usedBytes() + store.maxBytes() / 20, store.maxBytes())) {
            throw new OutOfRoomException(store.counters());
        }
    }

    private void onOutcome(Outcome outcome, Charge charge, Decision decision) {
        if (!decision.failed()) {
            boolean refused = outcome == Outcome.REFUSED || outcome == Outcome.SHADOW_REFUSED;
            measure(charge, refused);
        }
    }

    private void measure(Charge charge, boolean refused) {
        demandBytes +=
                requireNonNull(demands.get(charge.rule().name())).add(asLogged(charge), refused, clock.nowMicros());
        if (demandBytes > maxDemandBytes) {
            demands.values().stream()
                    .filter(demand -> demand.bytes() >= demandBytes / demands.size() / 2)
                    .forEach(demand -> demand.shrink(clock.nowMicros()));
            demandBytes = demands.values().stream().mapToLong(Demand::bytes).sum();
            // A single busy counter cannot shrink, so raise the threshold to avoid trying again on every line.
            maxDemandBytes = Math.max(maxDemandBytes, demandBytes * 9 / 8);
        }
    }

    /** Replaces an estimate with the final cost or price, if the log has it. */
    private static Charge asLogged(Charge charge) {
        Metering metering = charge.rule().metering();
        LogLine.Ending ending = metering.reported() ? LogLine.Ending.of(charge.request()) : null;
        Long cost = ending == null ? null : metering.isMoney() ? ending.price() : ending.cost();
        return cost == null || charge.rule().fixesCost(charge.request()) ? charge : charge.withCost(cost);
    }

    private void record(long line, Decision decision) {
        if (decision.allowed() && !decision.receipts().isEmpty()) {
            settle(decision, decision.receipts().get(0).request());
        }
        allowed += decision.allowed() ? 1 : 0;
        full += decision.failed() ? 1 : 0;
        if (decision.verdict() == Verdict.REFUSED) {
            // A request that another rule refused still counts as demand on this rule.
            for (Charge receipt : decision.receipts()) {
                if (receipt.waitMicros() == 0 && !receipt.isBan()) {
                    measure(receipt, false);
                }
            }
        }
        if (++requests >= nextSweep) {
            store.sweep();
            nextSweep = requests + Math.max(SWEEP_EVERY, store.counters() / 50);
        }
        if (decisions != null) {
            long wait = decision.waitMicros();
            decisions.println("{\"line\":" + line + ",\"allowed\":" + decision.allowed()
                    + (wait == Micros.NEVER ? "" : ",\"retryAfterMs\":" + Micros.ceilMillis(wait)) + "}");
        }
    }

    private void settle(Decision decision, Request request) {
        String logged = request.get(LogLine.STATUS);
        Integer status = logged == null ? null : Integer.valueOf(logged);
        LogLine.Ending ending = LogLine.Ending.of(request);
        if (ending == null) {
            // Other logs do not say how long a request was under way, so its slots are given back at once.
            if (decision.settlesLater()) {
                var unused = limiter.holds().open(decision).settle(null, status);
            }
            return;
        }
        Long cost = ending.cost();
        // The proxy generates these statuses itself when it gets no response from the backend.
        boolean own = status != null && Set.of(499, 502, 504).contains(status);
        boolean neverReachedABackend = own && cost != null && cost == 0;
        Hold hold = limiter.holds().open(decision);
        clock.schedule(ending.micros(), () -> {
            var unused = neverReachedABackend
                    ? hold.cancel()
                    : hold.report(own ? null : Response.of(status), cost)
                            .thenCompose(done -> hold.reportUsage(receipt -> ending.price()))
                            .thenCompose(done -> hold.release());
        });
    }

    public Totals finish() {
        // Advance past the longest possible queue wait, so that every queued request is decided.
        clock.advance(Micros.DAY);
        Map<String, RuleStats> stats = limiter.statistics().byRule();
        return new Totals(
                requests,
                allowed,
                full,
                limiter.rules().rules().stream()
                        .map(rule -> new Totals.OfRule(
                                rule,
                                requireNonNull(stats.get(rule.name())),
                                requireNonNull(demands.get(rule.name())).summary()))
                        .toList());
    }
}
