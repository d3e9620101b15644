package dev.sluice.engine;

import dev.sluice.engine.batch.BatchDecision;
import dev.sluice.engine.batch.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.hold.Permits;
import dev.sluice.engine.queue.Queues;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides requests. Every entry point comes through here, and takes the same steps: match the rules, pass the queues,
 * ask the store, and record the outcome.
 *
 * <p>No method blocks. A future is already complete unless the store needs the network or the request waits. Methods
 * throw {@link BadInputException} for a request that names a rule which does not exist.
 */
public final class Limiter {
    private static final ThrottledLog LOG = new ThrottledLog(Limiter.class);

    /**
     * The settings that do not come from the rules file.
     *
     * @param region this node's region
     * @param trackedClients the size of each rule's table of most refused clients
     * @param maxWaiters how many requests may wait in all queues together
     */
    public record Options(@Nullable String region, int trackedClients, int maxWaiters) {}

    private final Store store;
    private final Options options;
    private final Queues queues;
    private final Statistics statistics;
    private final Permits permits;
    private final List<Runnable> reloadListeners = new CopyOnWriteArrayList<>();
    private volatile RuleSet rules;

    public Limiter(RuleSet rules, Store store, Clock clock, Options options) {
        this.store = store;
        this.options = options;
        this.statistics = new Statistics(store, options.trackedClients());
        this.queues = new Queues(store, clock, options.maxWaiters(), request -> rules().priority(request));
        this.permits = new Permits(store, clock, queues::wake);
        this.rules = announce(rules);
    }

    /** Decides a request at once. If others wait before it in a queue, it is refused. */
    public CompletableFuture<Decision> decide(Request request) {
        return decide(request, 0);
    }

    /** The same, except that the request may wait this long for any rule. Cancel the future if the caller hangs up. */
    public CompletableFuture<Decision> decide(Request request, long waitMicros) {
        return decide(match(request), request.mode(), waitMicros == 0 ? null : () -> match(request), waitMicros);
    }

    /** Decides a request, which waits if a rule's queue lets it. Cancel the future if the caller hangs up. */
    public CompletableFuture<Decision> decideOrWait(Request request) {
        return decide(match(request), request.mode(), () -> match(request), 0);
    }

    /** The same for a gateway, which never says how the request ended. Rules that need to know are left out. */
    public CompletableFuture<Decision> decideForGateway(Request request) {
        return decide(withoutOutcome(match(request)), request.mode(), () -> withoutOutcome(match(request)), 0);
    }

    private List<Claim> withoutOutcome(List<Claim> claims) {
        if (!rules.needsOutcomes()) {
            return claims;
        }
        List<Claim> kept = new ArrayList<>(claims.size());
        for (Claim claim : claims) {
            if (claim.rule().metering().needsOutcome()) {
                statistics.recordLeftOut(claim.rule());
            } else {
                kept.add(claim);
            }
        }
        return kept;
    }

    /** Decides several of a gateway's requests all or nothing, and charges each counter once. */
    public CompletableFuture<BatchDecision> decideTogether(List<Request> requests) {
        return BatchDecision.decide(
                rules.claims(requests.stream().map(this::inRegion).toList()),
                (claims, mode) -> decide(withoutOutcome(claims), mode, null, 0));
    }

    private List<Claim> match(Request request) {
        return rules.claims(inRegion(request));
    }

    private Request inRegion(Request request) {
        return request.with(Request.REGION, options.region());
    }

    /** {@code matchAgain} is null for a request that must not wait. */
    private CompletableFuture<Decision> decide(
            List<Claim> claims, Mode mode, @Nullable Supplier<List<Claim>> matchAgain, long waitMicros) {
        boolean queued = mode == Mode.CONSUME && (waitMicros > 0 || Queues.appliesTo(claims));
        CompletableFuture<Decision> decision =
                queued ? queues.admit(claims, matchAgain, waitMicros) : Decision.ask(store, claims, mode);
        if (Futures.succeeded(decision)) {
            record(decision.join(), mode);
            return decision;
        }
        // The caller of this method reports a failed decision, so only a failure to record one is logged here.
        LOG.watch(
                decision.handle((later, failure) -> failure == null ? record(later, mode) : null),
                "A decision could not be recorded");
        // Only a queue acts on a hang-up. Any other request stays charged, so it must also be recorded.
        return queued ? decision : decision.copy();
    }

    private Decision record(Decision decision, Mode mode) {
        statistics.record(decision, mode);
        if (mode == Mode.REFUND) {
            decision.claims().forEach(claim -> queues.wake(claim.counter()));
        }
        return decision;
    }

    /** One rule's claim on such a request, whether or not the rule matches it. The request may name another region. */
    public Claim claim(String rule, Request request) {
        return rules.claim(rule, request.get(Request.REGION) == null ? inRegion(request) : request);
    }

    /** Reads the claim's counter. */
    public CompletableFuture<Decision> inspect(Claim claim) {
        return Decision.askAlone(store, claim, Mode.PEEK);
    }

    /** Forgets the claim's counter. The future fails if the store is unavailable. */
    public CompletableFuture<Void> reset(Claim claim) {
        return store.reset(claim.charge().spec(), claim.charge().key()).thenRun(() -> queues.wake(claim.counter()));
    }

    /** Puts other rules in force. Counters, statistics and waiters carry over. */
    public void reload(RuleSet next) {
        rules = announce(next);
        queues.followRules();
        reloadListeners.forEach(Runnable::run);
    }

    private RuleSet announce(RuleSet next) {
        store.configure(Stream.concat(next.rules().stream().map(Rule::spec), Permits.MARKERS.stream())
                .toList());
        statistics.follow(next);
        return next;
    }

    public void onReload(Runnable listener) {
        reloadListeners.add(listener);
    }

    /** Ends all waiting, for good. */
    public void drain() {
        queues.drain();
    }

    public RuleSet rules() {
        return rules;
    }

    public Permits permits() {
        return permits;
    }

    public Statistics statistics() {
        return statistics;
    }

    public int waiting() {
        return queues.waiting();
    }

    public Options options() {
        return options;
    }
}
