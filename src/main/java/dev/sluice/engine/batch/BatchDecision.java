package dev.sluice.engine.batch;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.decision.Result;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.Claim;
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
 * The answer to several requests that were decided as one, such as the descriptors of a gRPC call.
 *
 * @param each for each request, its own limits. It counts as refused only if one of those refused it.
 */
public record BatchDecision(Decision overall, List<Decision> each) {
    /** Refunds and forced charges are made whatever the verdict. A refused peek keeps the others from being charged. */
    public static CompletableFuture<BatchDecision> decide(
            List<List<Claim>> claims, BiFunction<List<Claim>, Mode, CompletableFuture<Decision>> decider) {
        CompletableFuture<Decision> overall = completedFuture(Decision.UNLIMITED);
        for (Mode mode : List.of(Mode.REFUND, Mode.FORCE, Mode.PEEK, Mode.CONSUME)) {
            List<Claim> ofMode = new ArrayList<>();
            for (List<Claim> own : claims) {
                for (Claim claim : own) {
                    if (modeOf(claim) == mode) {
                        ofMode.add(claim);
                    }
                }
            }
            if (!ofMode.isEmpty()) {
                List<Claim> merged = claims.size() == 1 ? ofMode : Claim.oncePerCounter(ofMode.stream());
                overall = overall.thenCompose(before -> before.failed()
                        ? completedFuture(before)
                        : decider.apply(merged, before.allowed() ? mode : Mode.PEEK)
                                .thenApply(next -> both(before, mode == Mode.FORCE ? refusedIfSpent(next) : next)));
            }
        }
        return overall.thenApply(decision -> new BatchDecision(
                decision,
                claims.size() == 1
                        ? List.of(decision)
                        : claims.stream().map(own -> partOf(decision, own)).toList()));
    }

    /** A cost that is reported has already been incurred, so it is charged whatever is left. */
    private static Mode modeOf(Claim claim) {
        return isReport(claim) ? Mode.FORCE : claim.request().mode();
    }

    private static boolean isReport(Claim claim) {
        return claim.rule().metering().reported()
                && claim.request().mode() == Mode.CONSUME
                && claim.request().estimate() > 0
                && !claim.rule().fixesCost(claim.request());
    }

    /** A caller that gives a cost with every question would otherwise never hear that the limit is spent. */
    private static Decision refusedIfSpent(Decision forced) {
        List<Receipt> receipts = new ArrayList<>(forced.result().receipts());
        for (int i = 0; i < receipts.size(); i++) {
            long cost = receipts.get(i).charge().cost();
            if (isReport(forced.claims().get(i))) {
                receipts.set(
                        i,
                        receipts.get(i)
                                .reread(reading -> reading.withWait(
                                        reading.available() + cost > 0 ? 0 : Math.max(1, reading.resetMicros()))));
            }
        }
        Result refusal = new Result(Verdict.REFUSED, receipts);
        return refusal.waitMicros() == 0 ? forced : new Decision(forced.claims(), forced.unenforced(), refusal);
    }

    private static Decision both(Decision before, Decision next) {
        if (next.failed() || before.claims().isEmpty()) {
            return next;
        }
        List<Receipt> receipts = Stream.concat(before.result().receipts().stream(), next.result().receipts().stream())
                .toList();
        return new Decision(
                Stream.concat(before.claims().stream(), next.claims().stream()).toList(),
                List.of(),
                new Result(next.allowed() ? before.verdict() : next.verdict(), receipts));
    }

    private static Decision partOf(Decision overall, List<Claim> own) {
        Set<CounterId> counters = own.stream().map(Claim::counter).collect(Collectors.toSet());
        List<Claim> claims = new ArrayList<>();
        List<Receipt> receipts = new ArrayList<>();
        for (int i = 0; i < overall.result().receipts().size(); i++) {
            Claim claim = overall.claims().get(i);
            if (counters.contains(claim.counter())
                    && claim.request().mode() == own.get(0).request().mode()) {
                claims.add(claim);
                receipts.add(overall.result().receipts().get(i));
            }
        }
        boolean refused = receipts.stream().anyMatch(receipt -> receipt.waitMicros() > 0);
        return new Decision(claims, List.of(), new Result(refused ? Verdict.REFUSED : Verdict.ADMITTED, receipts));
    }
}
