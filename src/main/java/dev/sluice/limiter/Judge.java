package dev.sluice.limiter;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import dev.sluice.decision.Decision;
import dev.sluice.limiter.stats.Outcome;
import dev.sluice.limiter.stats.RuleStats;
import dev.sluice.request.Request;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;

/** The three steps of every decision: find the claims, ask the store, tally the result. */
public final class Judge {
    /** The rules in force, and a tally for each. */
    record Generation(RuleSet rules, Map<String, RuleStats> stats) {}

    private final Store store;
    private final Limiter.Options options;
    private final LongAdder failures = new LongAdder();
    private volatile Generation current;

    Judge(RuleSet rules, Store store, Limiter.Options options) {
        this.store = store;
        this.options = options;
        this.current = generation(rules, Map.of());
    }

    void reload(RuleSet rules) {
        current = generation(rules, current.stats());
    }

    private Generation generation(RuleSet rules, Map<String, RuleStats> earlier) {
        store.configure(rules.rules().stream().map(Rule::spec).toList());
        Map<String, RuleStats> tallies = new LinkedHashMap<>();
        for (Rule rule : rules.rules()) {
            tallies.put(
                    rule.name(),
                    Objects.requireNonNullElseGet(
                            earlier.get(rule.name()), () -> new RuleStats(options.trackedClients())));
        }
        return new Generation(rules, Collections.unmodifiableMap(tallies));
    }

    Generation current() {
        return current;
    }

    List<Claim> claims(Request request) {
        return current.rules().claims(request.with(Request.REGION, options.region()));
    }

    /** Decides and tallies. */
    CompletableFuture<Decision> decide(List<Claim> claims, Mode mode) {
        CompletableFuture<Decision> decision = ask(claims, mode);
        if (!decision.isDone()) {
            // A copy, so that a request whose client hangs up is tallied all the same.
            return decision.thenApply(later -> conclude(later, claims, mode)).copy();
        }
        conclude(decision.join(), claims, mode);
        return decision;
    }

    /** Asks the store about the enforced claims, and tallies nothing. */
    public CompletableFuture<Decision> ask(List<Claim> claims, Mode mode) {
        return askAbout(enforced(claims), mode);
    }

    CompletableFuture<Decision> askAbout(List<Claim> claims, Mode mode) {
        CompletableFuture<Verdict> verdict =
                claims.isEmpty() ? completedFuture(Verdict.ADMITTED) : store.decide(charges(claims), mode);
        return verdict.isDone()
                ? completedFuture(new Decision(verdict.join(), claims))
                : verdict.thenApply(later -> new Decision(later, claims));
    }

    private static List<Charge> charges(List<Claim> claims) {
        if (claims.size() == 1) {
            return List.of(claims.get(0).charge());
        }
        List<Charge> charges = new ArrayList<>(claims.size());
        claims.forEach(claim -> charges.add(claim.charge()));
        return charges;
    }

    private static List<Claim> enforced(List<Claim> claims) {
        for (int i = 0; i < claims.size(); i++) {
            if (!isEnforced(claims.get(i))) {
                return claims.stream().filter(Judge::isEnforced).toList();
            }
        }
        return claims;
    }

    private static boolean isEnforced(Claim claim) {
        return !claim.rule().spec().shadow() && !claim.charge().limits().isEmpty();
    }

    public static boolean mayQueue(Claim claim) {
        return claim.rule().refusal().queue() != null && isEnforced(claim);
    }

    /** Tallies a decision, and shows the shadow rules what was admitted. */
    public Decision conclude(Decision decision, List<Claim> claims, Mode mode) {
        if (decision.failed()) {
            failures.increment();
        }
        for (int i = 0; mode != Mode.PEEK && !decision.failed() && i < claims.size(); i++) {
            Claim claim = claims.get(i);
            if (!decision.allowed()) {
                if (claim.charge().waitMicros() > 0) {
                    tally(claim, mode, Outcome.REFUSED);
                }
            } else if (claim.rule().spec().shadow() && !claim.charge().limits().isEmpty()) {
                shadow(claim, mode);
            } else {
                tally(claim, mode, Outcome.ALLOWED);
            }
        }
        return decision;
    }

    /** Each shadow rule is decided alone, and nobody waits for it. */
    private void shadow(Claim claim, Mode mode) {
        var unused = askAbout(List.of(claim), mode).thenAccept(decision -> {
            if (!decision.failed()) {
                tally(claim, mode, decision.allowed() ? Outcome.ALLOWED : Outcome.SHADOW_REFUSED);
            }
        });
    }

    private void tally(Claim claim, Mode mode, Outcome outcome) {
        RuleStats tally = current.stats().get(claim.rule().name());
        if (tally != null && mode != Mode.REFUND) {
            tally.add(outcome, claim);
        }
    }

    long failures() {
        return failures.sum();
    }
}
