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
 * Sends a notice when a charge takes a counter past its rule's {@code notify-at} threshold. A counter can cross the
 * threshold many times as charges expire or are corrected, so notices are limited to one per window, by a counter that
 * all nodes share.
 */
record NearLimits(Store store, Statistics statistics) {
    private static final ThrottledLog LOG = new ThrottledLog(NearLimits.class);
    private static final Plan.Part<Plan> NOTICES = new Plan.Part<>(plan -> new Plan(forNotices(plan.spec())));

    /** Returns the spec of the rule's counters and, if it has {@code notify-at}, the spec of its notice counters. */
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

    /** Skips token estimates, because one that is far too high would use up the window's only notice. */
    void onCharged(Charge receipt) {
        if (receipt.rule().notifyAtPercent() > 0 && !receipt.rule().metering().tokens()) {
            receipt.readings().forEach(reading -> announceIfCrossed(receipt, reading.used() - receipt.cost(), reading));
        }
    }

    /**
     * Reads the counter again, because a settlement returns no reading. Other charges may have been made in between, so
     * any usage past the threshold counts as a crossing.
     */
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
        // Ignore a reading of this node's share during an outage, because it says little about the whole limit.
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
