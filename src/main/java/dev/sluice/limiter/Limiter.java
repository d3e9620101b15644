package dev.sluice.limiter;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Request;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Decides requests. Every entry point, replay included, comes through here. */
public final class Limiter {
    /** The rules in force, and a tally for each. */
    private record Generation(RuleSet rules, Map<String, Tally> tallies) {}

    private final Store store;
    private final @Nullable String region;
    private final int trackedClients;
    private volatile Generation current;

    /** {@code trackedClients} bounds each rule's table of its most refused clients. */
    public Limiter(RuleSet rules, Store store, @Nullable String region, int trackedClients) {
        this.store = store;
        this.region = region;
        this.trackedClients = trackedClients;
        this.current = generation(rules, Map.of());
    }

    /** Puts other rules in force. Counters and tallies carry over. */
    public void reload(RuleSet rules) {
        current = generation(rules, current.tallies());
    }

    private Generation generation(RuleSet rules, Map<String, Tally> earlier) {
        store.configure(rules.rules().stream().map(Rule::family).toList());
        Map<String, Tally> tallies = new HashMap<>();
        for (Rule rule : rules.rules()) {
            tallies.put(
                    rule.name(),
                    Objects.requireNonNullElseGet(earlier.get(rule.name()), () -> new Tally(trackedClients)));
        }
        return new Generation(rules, tallies);
    }

    public RuleSet rules() {
        return current.rules();
    }

    /** The tally of each rule in force, by name. */
    public Map<String, Tally> tallies() {
        return Collections.unmodifiableMap(current.tallies());
    }

    /**
     * Decides a request. The future is already complete unless the store needs the network. Throws {@link BadInput} if
     * the request names a rule that does not exist.
     */
    public CompletableFuture<Decision> decide(Request request) {
        return decide(claims(request), request.mode());
    }

    private List<Claim> claims(Request request) {
        return current.rules().claims(request.with(Request.REGION, region));
    }

    private CompletableFuture<Decision> decide(List<Claim> claims, Mode mode) {
        List<Claim> enforced = enforced(claims);
        CompletableFuture<Verdict> verdict = ask(enforced, mode);
        return verdict.isDone()
                ? completedFuture(conclude(new Decision(verdict.join(), enforced), claims, mode))
                : verdict.thenApply(later -> conclude(new Decision(later, enforced), claims, mode));
    }

    private static List<Claim> enforced(List<Claim> claims) {
        for (int i = 0; i < claims.size(); i++) {
            if (!isEnforced(claims.get(i))) {
                return claims.stream().filter(Limiter::isEnforced).toList();
            }
        }
        return claims;
    }

    private static boolean isEnforced(Claim claim) {
        return !claim.rule().family().shadow() && !claim.charge().limits().isEmpty();
    }

    private CompletableFuture<Verdict> ask(List<Claim> claims, Mode mode) {
        if (claims.size() <= 1) {
            return claims.isEmpty()
                    ? completedFuture(Verdict.ADMITTED)
                    : store.decide(List.of(claims.get(0).charge()), mode);
        }
        List<Charge> charges = new ArrayList<>(claims.size());
        claims.forEach(claim -> charges.add(claim.charge()));
        return store.decide(charges, mode);
    }

    /** Tallies a decision, and shows the shadow rules what was admitted. */
    private Decision conclude(Decision decision, List<Claim> claims, Mode mode) {
        if (mode == Mode.PEEK || decision.failed()) {
            return decision;
        }
        for (int i = 0; i < claims.size(); i++) {
            Claim claim = claims.get(i);
            if (!decision.allowed()) {
                if (claim.charge().waitMicros() > 0) {
                    tally(claim, mode, Outcome.REFUSED);
                }
            } else if (claim.rule().family().shadow()
                    && !claim.charge().limits().isEmpty()) {
                shadow(claim, mode);
            } else {
                tally(claim, mode, Outcome.ALLOWED);
            }
        }
        return decision;
    }

    /** Each shadow rule is decided alone, and nobody waits for it. */
    private void shadow(Claim claim, Mode mode) {
        var unused = store.decide(List.of(claim.charge()), mode).thenAccept(verdict -> {
            if (verdict == Verdict.ADMITTED || verdict == Verdict.REFUSED) {
                tally(claim, mode, verdict == Verdict.ADMITTED ? Outcome.ALLOWED : Outcome.SHADOW_REFUSED);
            }
        });
    }

    private void tally(Claim claim, Mode mode, Outcome outcome) {
        Tally tally = current.tallies().get(claim.rule().name());
        if (tally != null && mode != Mode.REFUND) {
            tally.add(outcome, claim);
        }
    }
}
