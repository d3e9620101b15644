package dev.sluice.engine;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.support.tasks.ThrottledLog;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Announces the charges that take a counter across its rule's {@code notify-at}. A counter can cross many times, as charges expire
 * or are corrected. So each notice must itself fit a limit of one in the same window, which all nodes share.
 */
final class NearLimits {
    private static final ThrottledLog LOG = new ThrottledLog(NearLimits.class);
    private static final Plan.Part<Plan> NOTICES = new Plan.Part<>(plan -> new Plan(forNotices(plan.spec())));

    private final Store store;
    private final Statistics statistics;

    NearLimits(Store store, Statistics statistics) {
        this.store = store;
        this.statistics = statistics;
    }

    /** The rule's own counters, and those of its notices if it has any. */
    static Stream<CounterSpec> specs(Plan plan) {
        return plan.rule().notifyAtPercent() == 0
                ? Stream.of(plan.spec())
                : Stream.of(plan.spec(), forNotices(plan.spec()));
    }

    private static CounterSpec forNotices(CounterSpec spec) {
        return new CounterSpec(
                spec.id() + "\nnear-limit",
                spec.algorithm() == Algorithm.FIXED_WINDOW ? Algorithm.FIXED_WINDOW : Algorithm.SLIDING_WINDOW,
                spec.windows(),
                Long.MAX_VALUE,
                false,
                Sharing.DEFAULT,
                0,
                spec.movable(),
                spec.maxHoldMicros());
    }

    /** An estimate of tokens can be far too high, and must not use up the notice. */
    void onCharged(Charge receipt) {
        if (receipt.rule().notifyAtPercent() > 0 && !receipt.rule().metering().tokens()) {
            receipt.readings().forEach(reading -> announceIfCrossed(receipt, reading.used() - receipt.cost(), reading));
        }
    }

    /** A settlement gives no reading, so the counter is read again. Other charges may have come in between, so any use past the mark counts as a crossing. */
    void onSettled(Charge receipt, long cost) {
        if (receipt.rule().notifyAtPercent() > 0
                && (cost > receipt.cost()
                        || (cost > 0 && receipt.rule().metering().tokens()))) {
            CompletableFuture<Void> read = store.decideAlone(receipt.withHold(0).withCost(0), Mode.PEEK)
                    .thenAccept(now -> now.readings().forEach(after -> announceIfCrossed(receipt, 0, after)));
            LOG.watch(read, "A counter could not be read for notify-at");
        }
    }

    private void announceIfCrossed(Charge charge, long usedBefore, Reading after) {
        Limit limit = after.limit();
        long mark = limit.burst() * charge.rule().notifyAtPercent();
        // In an outage a reading is of this node's share, which says little about the whole.
        if (100 * usedBefore < mark
                && 100 * after.used() >= mark
                && charge.limits().contains(limit)) {
            CounterKey key = CounterKey.of(charge.key() + " " + limit);
            Charge notice =
                    charge.on(NOTICES.of(charge.plan()), key, List.of(new Limit(1, limit.windowMicros())), 1, 1);
            CompletableFuture<Void> announced = store.decideAlone(notice, Mode.CONSUME)
                    .thenAccept(first -> {
                        if (first.verdict() != Verdict.REFUSED) {
                            statistics.recordNearLimit(charge, limit);
                        }
                    });
            LOG.watch(announced, "A counter's notify-at could not be announced");
        }
    }
}
