package dev.sluice.decision;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.CounterId;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import dev.sluice.rules.Claim;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The answer to several requests that were decided as one.
 *
 * @param each for each request, its own limits; it counts as refused only if one of those refused
 */
public record BatchDecision(Decision overall, List<Decision> each) {
    /** Refunds are made whatever the verdict. A peek that is refused keeps the others from being charged. */
    public static CompletableFuture<BatchDecision> decide(
            List<List<Claim>> claims, BiFunction<List<Claim>, Mode, CompletableFuture<Decision>> decider) {
        CompletableFuture<Decision> overall = completedFuture(new Decision(Verdict.ADMITTED, List.of()));
        for (Mode mode : List.of(Mode.REFUND, Mode.FORCE, Mode.PEEK, Mode.CONSUME)) {
            List<Claim> ofMode = Claim.oncePerCounter(claims.stream()
                    .flatMap(List::stream)
                    .filter(claim -> claim.request().mode() == mode));
            overall = overall.thenCompose(before -> before.failed()
                    ? completedFuture(before)
                    : decider.apply(ofMode, before.allowed() ? mode : Mode.PEEK).thenApply(next -> both(before, next)));
        }
        return overall.thenApply(decision -> new BatchDecision(
                decision, claims.stream().map(own -> share(decision, own)).toList()));
    }

    private static Decision both(Decision before, Decision next) {
        return new Decision(
                next.allowed() ? before.verdict() : next.verdict(),
                Stream.concat(before.claims().stream(), next.claims().stream()).toList());
    }

    private static Decision share(Decision overall, List<Claim> own) {
        Set<CounterId> counters = own.stream().map(Claim::counter).collect(Collectors.toSet());
        List<Claim> claims = overall.claims().stream()
                .filter(claim -> counters.contains(claim.counter())
                        && claim.request().mode() == own.get(0).request().mode())
                .toList();
        return new Decision(
                claims.stream().anyMatch(claim -> claim.charge().waitMicros() > 0) ? Verdict.REFUSED : Verdict.ADMITTED,
                claims);
    }
}
