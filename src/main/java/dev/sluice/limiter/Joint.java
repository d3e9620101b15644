package dev.sluice.limiter;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Limit;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Request;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The answer to several requests that were decided as one.
 *
 * @param each for each request, its own limits; it counts as refused only if one of those refused
 */
public record Joint(Decision overall, List<Decision> each) {
    /** Refunds are made whatever the verdict. A peek that is refused keeps the others from being charged. */
    static CompletableFuture<Joint> decide(Judge judge, List<Request> requests) {
        List<List<Claim>> claims = requests.stream().map(judge::claims).toList();
        Map<Mode, Map<CounterId, Claim>> merged = new EnumMap<>(Mode.class);
        claims.stream()
                .flatMap(List::stream)
                .forEach(claim -> merged.computeIfAbsent(claim.request().mode(), mode -> new LinkedHashMap<>())
                        .merge(CounterId.of(claim), claim, Joint::stricter));

        CompletableFuture<Decision> overall = completedFuture(new Decision(Verdict.ADMITTED, List.of()));
        for (Mode mode : List.of(Mode.REFUND, Mode.FORCE, Mode.PEEK, Mode.CONSUME)) {
            List<Claim> ofMode = List.copyOf(merged.getOrDefault(mode, Map.of()).values());
            overall = overall.thenCompose(before -> before.failed()
                    ? completedFuture(before)
                    : judge.decide(ofMode, before.allowed() ? mode : Mode.PEEK).thenApply(next -> both(before, next)));
        }
        return overall.thenApply(decision -> new Joint(
                decision, claims.stream().map(own -> share(decision, own)).toList()));
    }

    /** A counter that two requests touch is charged once: the greater cost, under the limits of both. */
    private static Claim stricter(Claim one, Claim other) {
        Charge charge = one.charge();
        List<Limit> limits = Stream.concat(charge.limits().stream(), other.charge().limits().stream())
                .distinct()
                .toList();
        return new Claim(
                one.rule(),
                one.request(),
                new Charge(
                        charge.family(),
                        charge.key(),
                        limits,
                        Math.max(charge.cost(), other.charge().cost())));
    }

    private static Decision both(Decision before, Decision next) {
        return new Decision(
                next.allowed() ? before.verdict() : next.verdict(),
                Stream.concat(before.claims().stream(), next.claims().stream()).toList());
    }

    private static Decision share(Decision overall, List<Claim> own) {
        Set<CounterId> counters = own.stream().map(CounterId::of).collect(Collectors.toSet());
        List<Claim> claims = overall.claims().stream()
                .filter(claim -> counters.contains(CounterId.of(claim))
                        && claim.request().mode() == own.get(0).request().mode())
                .toList();
        return new Decision(
                claims.stream().anyMatch(claim -> claim.charge().waitMicros() > 0) ? Verdict.REFUSED : Verdict.ADMITTED,
                claims);
    }
}
