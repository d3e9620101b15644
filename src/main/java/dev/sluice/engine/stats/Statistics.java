package dev.sluice.engine.stats;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.support.io.Heap;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.logging.Logger;
import java.util.stream.Stream;

/** Records each decision under the rules that applied to it, and evaluates shadow rules on admitted requests. */
public final class Statistics {
    private static final ThrottledLog LOG = new ThrottledLog(Statistics.class);

    private static final ThrottledLog SHORTAGES = new ThrottledLog(Statistics.class);

    /** Is notified of every recorded outcome, on the thread that records it. */
    public interface Listener {
        void onOutcome(Outcome outcome, Charge charge, Decision decision);

        /** The charge has taken its counter across the rule's {@code notify-at}. */
        default void onNearLimit(Charge charge, Limit limit) {}
    }

    private final Store store;
    private final int trackedClients;
    private final long trackingBytes = Heap.usableBytes() / 32;
    private final AtomicLong freeTrackingBytes = new AtomicLong(trackingBytes);
    private volatile Listener listener = (outcome, charge, decision) -> {};
    private final LongAdder unmatched = new LongAdder();
    private final LongAdder failures = new LongAdder();
    private volatile Map<String, RuleStats> byRule = Map.of();

    /** Each plan's statistics. A rule that was removed during a decision gets a throwaway instance. */
    private final Plan.Part<RuleStats> figures = new Plan.Part<>(plan -> Objects.requireNonNullElseGet(
            byRule.get(plan.rule().name()), () -> new RuleStats(0, 0, freeTrackingBytes)));

    /** {@code trackedClients} is the size of each rule's table of most refused clients. */
    public Statistics(Store store, int trackedClients) {
        this.store = store;
        this.trackedClients = trackedClients;
    }

    public void listen(Listener only) {
        listener = only;
    }

    /** Keeps the statistics of the rules that have not changed. Those of any other would describe only its old settings. */
    public void follow(RuleSet rules) {
        Map<String, RuleStats> next = new LinkedHashMap<>();
        for (Rule rule : rules.rules()) {
            RuleStats old = byRule.get(rule.name());
            boolean same = old != null && old.digest() == rule.digest();
            next.put(rule.name(), same ? old : new RuleStats(rule.digest(), trackedClients, freeTrackingBytes));
        }
        byRule = Collections.unmodifiableMap(next);
    }

    /**
     * Starts a new period in every table of most refused clients. This reclaims the memory of expired entries and of
     * removed rules.
     */
    public void ageMostRefused() {
        List<MostRefused> tables =
                byRule.values().stream().map(RuleStats::mostRefused).toList();
        tables.forEach(MostRefused::age);
        freeTrackingBytes.set(
                trackingBytes - tables.stream().mapToLong(MostRefused::bytes).sum());
    }

    public void record(Decision decision, Mode mode) {
        if (decision.failed()) {
            failures.increment();
            recordFault(decision);
            return;
        } else if (decision.receipts().isEmpty() && decision.unanswered().isEmpty() && mode.charges()) {
            unmatched.increment();
        }
        for (int i = 0; i < decision.receipts().size(); i++) {
            Charge receipt = decision.receipts().get(i);
            if (mode.charges() && (decision.allowed() || receipt.waitMicros() > 0)) {
                count(decision.allowed() ? Outcome.ALLOWED : Outcome.REFUSED, receipt, decision);
            }
        }
        if (decision.allowed() && mode != Mode.PEEK) {
            for (int i = 0; i < decision.unanswered().size(); i++) {
                observe(decision.unanswered().get(i), mode);
            }
        }
    }

    /** Counts a failed decision once, under the rule that most likely caused it. */
    private void recordFault(Decision decision) {
        Decision.Shortage shortage = decision.shortage();
        Predicate<Charge> toBlame = charge -> shortage != null
                ? charge.spec().id().equals(shortage.spec().ruleId())
                : decision.verdict() == Verdict.DRAINING
                        ? charge.hasQueue()
                        : charge.spec().sharing().onFailure() == Sharing.OnFailure.DENY;
        Stream.concat(decision.unanswered().stream().filter(toBlame), decision.unanswered().stream())
                .findFirst()
                .ifPresent(charge -> {
                    count(shortage == null ? Outcome.FAILED : Outcome.NO_ROOM, charge, decision);
                    if (shortage != null) {
                        SHORTAGES.warn(
                                () -> "The rule " + Words.quote(charge.rule().name())
                                        + " has no room for more counters, so some requests get 503");
                    }
                });
    }

    /** Each shadow rule is decided alone, and the request does not wait for it. */
    private void observe(Charge charge, Mode mode) {
        CompletableFuture<Void> counted = store.decideAlone(charge, mode).thenAccept(decision -> {
            if (!decision.failed() && mode.charges()) {
                count(decision.allowed() ? Outcome.ALLOWED : Outcome.SHADOW_REFUSED, charge, decision);
            }
        });
        LOG.watch(counted, "A shadow rule could not be decided");
    }

    private void count(Outcome outcome, Charge charge, Decision decision) {
        figures.of(charge.plan()).add(outcome, charge);

        listener.onOutcome(outcome, charge, decision);
    }

    public void recordNearLimit(Charge charge, Limit limit) {
        listener.onNearLimit(charge, limit);
    }

    /**
     * Records that a rule was skipped because Sluice will never see the request's body or outcome, and logs a warning
     * the first time.
     */
    public void recordLeftOut(Plan plan) {
        if (figures.of(plan).markLeftOut()) {
            String why = plan.isAuto()
                    ? " has limits: auto, so it applies only at the HTTP proxy and under @RateLimited."
                    : " does not apply to requests from gateways, which neither show a request's body"
                            + " nor say how it ended. Use the proxy or /v1/check for it.";
            Logger.getLogger(Statistics.class.getName())
                    .warning("The rule " + Words.quote(plan.rule().name()) + why);
        }
    }

    /** The figures of each rule in force, by name, in the file's order. */
    public Map<String, RuleStats> byRule() {
        return byRule;
    }

    /** How many requests have met no rule, and so were not limited. */
    public long unmatched() {
        return unmatched.sum();
    }

    /** How many requests the store could not decide. */
    public long failures() {
        return failures.sum();
    }
}
