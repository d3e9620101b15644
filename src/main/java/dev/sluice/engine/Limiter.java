package dev.sluice.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.auto.AutoLimit;
import dev.sluice.engine.auto.AutoStore;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.LocalStore;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.hold.Holds;
import dev.sluice.engine.queue.Queues;
import dev.sluice.engine.stats.Refusals;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.support.io.Heap;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides requests. Every entry point comes through here, and takes the same steps: match the plans, pass the queues,
 * ask the store, and record the outcome.
 *
 * <p>No method blocks. A future is already complete unless the store needs the network or the request waits. Methods
 * throw {@link BadInputException} for a request that names a rule which does not exist.
 */
public final class Limiter {
    private static final ThrottledLog LOG = new ThrottledLog(Limiter.class);

    /**
     * A shortened slot timeout takes effect after this delay, so that every node has time to load the edit and renew
     * its slots.
     */
    private static final long TIMEOUT_GRACE_MICROS = 5 * Micros.SECOND;

    /**
     * The settings that do not come from the rules file.
     *
     * @param region this node's region
     * @param trackedClients the size of each rule's table of most refused clients. With 0, no refused request is remembered either.
     * @param maxWaiters how many requests may wait in all queues together
     * @param share the fraction of each limit that this node enforces
     */
    public record Options(@Nullable String region, int trackedClients, int maxWaiters, double share) {
        public Options(@Nullable String region, int trackedClients, int maxWaiters) {
            this(region, trackedClients, maxWaiters, 1);
        }
    }

    private final AutoStore store;
    private final @Nullable LocalStore local;
    private final Options options;
    private final Queues queues;
    private final Statistics statistics;
    private final Matching matching;
    private final Refusals refusals;
    private final Holds holds;
    private final Bans bans;
    private final NearLimits nearLimits;
    private final Inspector inspector;
    private final BeforeBody beforeBody = new BeforeBody(this);
    private final Clock clock;
    private final List<Runnable> reloadListeners = new CopyOnWriteArrayList<>();
    private volatile Plans plans;

    public Limiter(RuleSet rules, Store counters, Clock clock, Options options) {
        ToIntFunction<Request> priorities = request -> rules().priority(request);
        this.queues = new Queues(this::ask, late -> holds().cancel(late), clock, options.maxWaiters(), priorities);
        this.store = new AutoStore(counters, clock, queues::waitingFor, queues::wake);
        this.local = counters instanceof LocalStore inProcess ? inProcess : null;
        this.options = options;
        this.clock = clock;
        this.bans = new Bans(store);
        this.statistics = new Statistics(store, options.trackedClients());
        this.matching = new Matching(statistics);
        this.refusals =
                new Refusals(clock, options.trackedClients() == 0 ? 0 : Math.min(Heap.usableBytes() / 64, 16L << 20));
        this.holds = new Holds(store, clock, queues.holders(), name -> plans().find(name), this::onSettled);
        this.nearLimits = new NearLimits(store, statistics);
        this.inspector = new Inspector(this, store, queues, clock);
        statistics.follow(rules);
        this.plans = compile(rules, null);
    }

    /**
     * Decides a request synchronously. Returns null, and charges nothing, if the decision needs the network or a queue.
     */
    public @Nullable Decision decideNow(Request request) {
        return local == null ? null : decideNow(matching.withoutAuto(plans.charges(inRegion(request))), request.mode());
    }

    private @Nullable Decision decideNow(List<Charge> charges, Mode mode) {
        boolean mayWait = mode == Mode.CONSUME && ChargeLists.any(charges, Charge::hasQueue);
        if (local == null || (mayWait && queues.hasWaitersFor(charges))) {
            return null;
        }
        List<Charge> enforced = enforced(charges);
        // A local store's futures are already complete.
        Decision decision = enforced.isEmpty() || ChargeLists.any(enforced, Charge::isAuto)
                ? ask(charges, mode).join()
                : local.decideNow(enforced, mode).answering(charges);
        if (mayWait && decision.verdict() == Verdict.REFUSED) {
            return null;
        }
        return conclude(mayBan(decision, mode) ? bans.count(decision).join() : decision, mode);
    }

    /** Decides a request, which may have to wait. Cancel the future if the caller hangs up. */
    public CompletableFuture<Decision> decide(Request request, Asking how) {
        Supplier<List<Charge>> matchAgain =
                how.joinsQueues() || how.waitMicros() > 0 ? () -> matching.match(plans, inRegion(request), how) : null;
        return decide(matching.match(plans, inRegion(request), how), request.mode(), matchAgain, how.waitMicros());
    }

    /**
     * Asks again for the automatic slots that an admitted request has given back early. Only a refusal is recorded,
     * because the request has been counted once. Cancel the future if the request ends.
     */
    public CompletableFuture<Decision> retakeAuto(Request request) {
        Supplier<List<Charge>> slots =
                () -> plans.charges(request).stream().filter(Charge::isAuto).toList();
        CompletableFuture<Decision> answer = queues.admit(slots.get(), slots, 0);
        var unused = answer.thenApply(made -> made.verdict() == Verdict.REFUSED ? conclude(made, Mode.CONSUME) : made);
        return answer;
    }

    /** Decides several requests from a gateway as one, all or nothing, and charges each counter once. */
    public CompletableFuture<BatchDecision> decideTogether(List<Request> requests) {
        return BatchDecision.decide(
                plans.charges(requests.stream().map(this::inRegion).toList()),
                (charges, mode) -> decide(matching.forGateway(plans, charges), mode, null, 0));
    }

    Request inRegion(Request request) {
        return request.with(Request.REGION, options.region());
    }

    /** Decides charges that are already matched. {@code matchAgain} is null if the request must not wait. */
    CompletableFuture<Decision> decide(
            List<Charge> charges, Mode mode, @Nullable Supplier<List<Charge>> matchAgain, long waitMicros) {
        Decision now = waitMicros == 0 ? decideNow(charges, mode) : null;
        if (now != null) {
            return completedFuture(now);
        }
        boolean queued = mode == Mode.CONSUME && (waitMicros > 0 || Queues.appliesTo(charges));
        CompletableFuture<Decision> decision =
                queued ? queues.admit(charges, matchAgain, waitMicros) : ask(charges, mode);
        CompletableFuture<Decision> answer = afterAll(decision, mode);
        // Pass a cancellation on to the queues only. Any other request stays charged if its caller hangs up.
        if (queued && !answer.isDone()) {
            var unused = answer.whenComplete((made, hungUp) -> decision.cancel(false));
        }
        return answer;
    }

    /** Updates bans and statistics once the store has decided. This happens even if the result is cancelled. */
    CompletableFuture<Decision> afterAll(CompletableFuture<Decision> decision, Mode mode) {
        CompletableFuture<Decision> answer = new CompletableFuture<>();
        CompletableFuture<Decision> counted = rules().hasBans()
                ? decision.thenCompose(made -> mayBan(made, mode) ? bans.count(made) : completedFuture(made))
                : decision;
        var unused = counted.thenAccept(made -> {
                    if (!answer.complete(conclude(made, mode)) && made.allowed() && Queues.appliesTo(made.receipts())) {
                        holds.cancel(made);
                    }
                })
                .exceptionally(failure -> {
                    if (!answer.completeExceptionally(Futures.cause(failure)) && !decision.isCancelled()) {
                        LOG.error("A request failed after its caller had hung up", failure);
                    }
                    return null;
                });
        return answer;
    }

    private boolean mayBan(Decision decision, Mode mode) {
        return decision.verdict() == Verdict.REFUSED && mode == Mode.CONSUME && rules().hasBans();
    }

    /** Asks the store to decide the enforced charges. */
    CompletableFuture<Decision> ask(List<Charge> charges, Mode mode) {
        List<Charge> enforced = enforced(charges);
        return enforced.isEmpty()
                ? completedFuture(Decision.UNLIMITED.answering(charges))
                : Futures.start(() -> store.decide(enforced, mode)).thenApply(decision -> decision.answering(charges));
    }

    private static List<Charge> enforced(List<Charge> charges) {
        return ChargeLists.any(charges, charge -> !charge.isEnforced())
                ? charges.stream().filter(Charge::isEnforced).toList()
                : charges;
    }

    private Decision conclude(Decision made, Mode mode) {
        Decision decision = made.withBlockEnds(clock);
        statistics.record(decision, mode);
        if (decision.verdict() == Verdict.REFUSED && mode.charges()) {
            refusals.add(decision, rules());
        }
        for (int i = 0; i < decision.receipts().size(); i++) {
            Charge receipt = decision.receipts().get(i);
            receipt.hideUnlessRefusing();
            if (decision.allowed() && mode.charges()) {
                nearLimits.onCharged(receipt);
            } else if (mode == Mode.REFUND) {
                queues.wake(receipt);
            }
        }
        return decision;
    }

    private void onSettled(Charge receipt, long cost) {
        queues.wake(receipt);
        nearLimits.onSettled(receipt, cost);
    }

    /** Replaces the rules. Counters, statistics and waiting requests carry over. */
    public synchronized void reload(RuleSet next) {
        statistics.follow(next);
        Plans fresh = compile(next, plans);
        plans = fresh;
        holds.followRules();
        queues.followRules();
        if (fresh.all().stream()
                .anyMatch(plan -> !plan.spec().equals(plan.rule().spec()))) {
            clock.schedule(TIMEOUT_GRACE_MICROS, () -> endGrace(fresh));
        }
        reloadListeners.forEach(Runnable::run);
    }

    @SuppressWarnings("ReferenceEquality") // A later reload schedules its own grace period.
    private synchronized void endGrace(Plans lenient) {
        if (plans == lenient) {
            plans = compile(lenient.rules(), null);
        }
    }

    private Plans compile(RuleSet rules, @Nullable Plans earlier) {
        Plans compiled = new Plans(rules, options.share(), earlier);
        store.configure(compiled.all().stream().flatMap(NearLimits::specs).toList());
        return compiled;
    }

    public void onReload(Runnable listener) {
        reloadListeners.add(listener);
    }

    /** Answers every waiting request, and stops later requests from waiting. */
    public void drain() {
        queues.drain();
    }

    Plans plans() {
        return plans;
    }

    public RuleSet rules() {
        return plans.rules();
    }

    public Holds holds() {
        return holds;
    }

    public Inspector inspector() {
        return inspector;
    }

    public BeforeBody beforeBody() {
        return beforeBody;
    }

    public Statistics statistics() {
        return statistics;
    }

    public Refusals refusals() {
        return refusals;
    }

    /** The limit of each rule with {@code limits: auto}, by the rule's name. */
    public Map<String, AutoLimit> autoLimits() {
        return plans.all().stream()
                .filter(Plan::isAuto)
                .collect(Collectors.toMap(plan -> plan.rule().name(), store::of));
    }

    public int waiting() {
        return queues.waiting();
    }

    public Options options() {
        return options;
    }
}
