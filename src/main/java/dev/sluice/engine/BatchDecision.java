package dev.sluice.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.Mode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The answer to several requests that were decided together, such as the descriptors of a gRPC call.
 *
 * @param each one decision for each request, with only that request's limits. It is a refusal only if one of those
 *     limits refused it.
 */
public record BatchDecision(Decision overall, List<Decision> each) {
    /**
     * Decides the charges in groups by mode. Refunds and forced charges go first, so they apply whatever the verdict.
     * If a peek is refused, the remaining requests are not charged.
     */
    public static CompletableFuture<BatchDecision> decide(
            List<List<Charge>> charges, BiFunction<List<Charge>, Mode, CompletableFuture<Decision>> decider) {
        CompletableFuture<Decision> overall = completedFuture(Decision.UNLIMITED);
        for (Mode mode : List.of(Mode.REFUND, Mode.FORCE, Mode.PEEK, Mode.CONSUME)) {
            List<Charge> ofMode = new ArrayList<>();
            for (List<Charge> own : charges) {
                for (Charge charge : own) {
                    if (modeOf(charge) == mode) {
                        ofMode.add(charge);
                    }
                }
            }
            if (!ofMode.isEmpty()) {
                List<Charge> merged = charges.size() == 1 ? ofMode : ChargeLists.oncePerCounter(ofMode.stream());
                overall = overall.thenCompose(before -> before.failed()
                        ? completedFuture(before)
                        : decider.apply(merged, before.allowed() ? mode : Mode.PEEK)
                                .thenApply(next -> both(before, mode == Mode.FORCE ? refusedIfSpent(next) : next)));
            }
        }
        return overall.thenApply(decision -> new BatchDecision(
                decision,
                charges.size() == 1
                        ? List.of(decision)
                        : charges.stream().map(own -> partOf(decision, own)).toList()));
    }

    /** Forces the charge for a reported cost, even past the limit, because that cost has already been incurred. */
    private static Mode modeOf(Charge charge) {
        return isReport(charge) ? Mode.FORCE : charge.request().mode();
    }

    private static boolean isReport(Charge charge) {
        return charge.rule().metering().reported()
                && charge.request().mode() == Mode.CONSUME
                && charge.request().estimate() > 0
                && !charge.rule().fixesCost(charge.request());
    }

    /**
     * Turns a forced charge into a refusal if the limit was already used up before it. Otherwise, a caller that reports
     * a cost with every request would never be refused.
     */
    private static Decision refusedIfSpent(Decision forced) {
        List<Charge> receipts = new ArrayList<>(forced.receipts());
        receipts.replaceAll(receipt -> isReport(receipt) ? waitingIfSpent(receipt) : receipt);
        Decision refusal = new Decision(Verdict.REFUSED, receipts);
        return refusal.waitMicros() == 0 ? forced : refusal;
    }

    private static Charge waitingIfSpent(Charge receipt) {
        return receipt.reread(reading ->
                reading.withWait(reading.available() + receipt.cost() > 0 ? 0 : Math.max(1, reading.resetMicros())));
    }

    private static Decision both(Decision before, Decision next) {
        if (next.failed() || before.receipts().isEmpty()) {
            return next;
        }
        List<Charge> receipts = Stream.concat(before.receipts().stream(), next.receipts().stream())
                .toList();
        return new Decision(next.allowed() ? before.verdict() : next.verdict(), receipts);
    }

    private static Decision partOf(Decision overall, List<Charge> own) {
        Set<CounterId> counters = own.stream().map(Charge::counter).collect(Collectors.toSet());
        List<Charge> receipts = overall.receipts().stream()
                .filter(receipt -> counters.contains(receipt.counter())
                        && receipt.request().mode() == own.get(0).request().mode())
                .toList();
        boolean refused = receipts.stream().anyMatch(receipt -> receipt.waitMicros() > 0);
        return new Decision(refused ? Verdict.REFUSED : Verdict.ADMITTED, receipts);
    }
}
