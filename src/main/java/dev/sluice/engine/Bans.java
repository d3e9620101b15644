package dev.sluice.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Charges ban rules, which count the refusals of other rules. In every other way, a ban is an ordinary counter. */
record Bans(Store store) {
    private static final ThrottledLog LOG = new ThrottledLog(Bans.class);

    /** Charges the bans that count this refusal. If that starts a ban, the result includes the ban's wait. */
    CompletableFuture<Decision> count(Decision refusal) {
        for (Charge shadow : refusal.unanswered()) {
            if (counts(shadow, refusal)) {
                LOG.watch(store.decideAlone(shadow.withCost(1), Mode.CONSUME), "A shadow rule could not be decided");
            }
        }
        Stream<CompletableFuture<Charge>> receipts = refusal.receipts().stream()
                .map(receipt -> receipt.waitMicros() == 0 && counts(receipt, refusal)
                        ? charge(receipt)
                        : completedFuture(receipt));
        return Futures.results(receipts).thenApply(refusal::withReceipts);
    }

    static boolean counts(Charge ban, Decision refusal) {
        return ban.isBan()
                && refusal.receipts().stream()
                        .anyMatch(other -> other.waitMicros() > 0
                                && ban.rule()
                                        .metering()
                                        .refusedBy()
                                        .contains(other.rule().name()));
    }

    /** Charges the ban only if it has room, so that concurrent refusals on any nodes start only one ban. */
    private CompletableFuture<Charge> charge(Charge ban) {
        return store.decideAlone(ban.withCost(1), Mode.CONSUME)
                .thenCompose(charged ->
                        charged.allowed() && charged.readings().stream().anyMatch(reading -> reading.remaining() == 0)
                                ? store.decideAlone(ban, Mode.PEEK)
                                : completedFuture(charged))
                .thenApply(after -> {
                    if (after.failed()) {
                        LOG.warn(() -> "The rule " + Words.quote(ban.rule().name())
                                + " could not count a refusal, because the store is full or unavailable");
                    }
                    return after.verdict() == Verdict.REFUSED
                            ? ban.answered(after.receipts().get(0).readings(), null)
                            : ban;
                });
    }
}
