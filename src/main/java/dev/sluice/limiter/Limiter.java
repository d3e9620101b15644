package dev.sluice.limiter;

import dev.sluice.core.Clock;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.decision.BatchDecision;
import dev.sluice.decision.Decision;
import dev.sluice.limiter.queue.Queues;
import dev.sluice.limiter.stats.RuleStats;
import dev.sluice.request.Request;
import dev.sluice.rules.Claim;
import dev.sluice.rules.RuleSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Decides requests. Every entry point, replay included, comes through here.
 *
 * <p>No method blocks. A future is already complete unless the store needs the network or the request waits. Methods
 * throw {@link BadInputException} for a request that names a rule which does not exist.
 */
public final class Limiter {
    /**
     * What does not come from the rules file.
     *
     * @param region this node's
     * @param trackedClients the size of each rule's table of most refused clients
     * @param maxWaiters how many requests may wait in all queues together
     */
    public record Options(@Nullable String region, int trackedClients, int maxWaiters) {}

    private final Store store;
    private final Options options;
    private final Judge judge;
    private final Queues queues;
    private final List<Runnable> reloadListeners = new CopyOnWriteArrayList<>();

    public Limiter(RuleSet rules, Store store, Clock clock, Options options) {
        this.store = store;
        this.options = options;
        this.judge = new Judge(rules, store, options);
        this.queues = new Queues(judge, clock, options.maxWaiters());
    }

    /** Decides a request at once. Where others wait before it in a queue, it is refused. */
    public CompletableFuture<Decision> decide(Request request) {
        return decide(judge.claims(request), request.mode());
    }

    /** Decides a request, which waits if a rule's queue lets it. Cancel the future if the client hangs up. */
    public CompletableFuture<Decision> decideOrWait(Request request) {
        List<Claim> claims = judge.claims(request);
        return meetsQueue(claims, request.mode())
                ? queues.admit(claims, () -> judge.claims(request), rules().priority(request), true)
                : decide(claims, request.mode());
    }

    private CompletableFuture<Decision> decide(List<Claim> claims, Mode mode) {
        if (meetsQueue(claims, mode)) {
            return queues.admit(
                    claims, () -> claims, rules().priority(claims.get(0).request()), false);
        }
        CompletableFuture<Decision> decision = judge.decide(claims, mode);
        return mode == Mode.REFUND ? decision.whenComplete((done, failure) -> claims.forEach(queues::wake)) : decision;
    }

    private static boolean meetsQueue(List<Claim> claims, Mode mode) {
        for (int i = 0; i < claims.size() && mode == Mode.CONSUME; i++) {
            if (Judge.mayQueue(claims.get(i))) {
                return true;
            }
        }
        return false;
    }

    /** Decides several requests all or nothing, charging each counter once. */
    public CompletableFuture<BatchDecision> decideTogether(List<Request> requests) {
        return BatchDecision.decide(requests.stream().map(judge::claims).toList(), this::decide);
    }

    /** Reads the counter that one rule keeps for such a request, whether or not the rule matches it. */
    public CompletableFuture<Decision> inspect(String rule, Request request) {
        Claim claim = claim(rule, request);
        return judge.askAbout(claim.charge().limits().isEmpty() ? List.of() : List.of(claim), Mode.PEEK);
    }

    /** Forgets that counter. The future fails if the store is away. */
    public CompletableFuture<Void> reset(String rule, Request request) {
        Claim claim = claim(rule, request);
        return store.reset(claim.charge().spec(), claim.charge().key()).thenRun(() -> queues.wake(claim));
    }

    /** An operator may name another region than this node's. */
    private Claim claim(String rule, Request request) {
        return rules().claim(
                        rule,
                        request.get(Request.REGION) == null ? request.with(Request.REGION, options.region()) : request);
    }

    /** Puts other rules in force. Counters, tallies and waiters carry over. */
    public void reload(RuleSet rules) {
        judge.reload(rules);
        queues.wakeAll();
        reloadListeners.forEach(Runnable::run);
    }

    public void onReload(Runnable listener) {
        reloadListeners.add(listener);
    }

    /** Ends all waiting, for good. */
    public void drain() {
        queues.drain();
    }

    public RuleSet rules() {
        return judge.current().rules();
    }

    /** The tally of each rule in force, by name, in the file's order. */
    public Map<String, RuleStats> stats() {
        return judge.current().stats();
    }

    /** How many requests the store could not decide. */
    public long failures() {
        return judge.failures();
    }

    public int waiting() {
        return queues.waiting();
    }

    public Options options() {
        return options;
    }
}
