package dev.sluice.store.lease;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * This node's tokens of one shared counter, under one list of limits.
 *
 * <p><b>Why the limit holds.</b> Tokens are reserved in the store before they are spent. The store counts a held token
 * in every window. It moves the token into its log when this node reports it spent, or else when the lease ends, and
 * both happen after the token was really spent. So a token counts for at least one window from its use.
 *
 * <p><b>A worked timeline.</b> The limit is 1,000 a second and the node gets 500 requests a second, so a batch is meant
 * to last 40 ms and has 20 tokens. Five more are the reserve, which lasts until a refill arrives.
 *
 * <pre>
 *   ms   node                                    store: logged + held
 *    0   asks for 25; may spend them until 90     0 + 25   (counts them all as spent at 135, unless it hears more)
 *   42   has 4 left; reports 21, asks for 21     21 + 25   (the 21 are logged at 42, and leave at 1,042)
 *   60   traffic stops after 9 more
 *  132   the tokens run out; reports 30, keeps 0 30 +  0   (the unspent 16 are free for other nodes)
 * </pre>
 *
 * Had the node crashed at 60 ms, the store would have logged all 25 held tokens at 177 ms.
 *
 * <p><b>Threads.</b> Taking a token needs no lock. The lock covers refills and the requests that wait for them, and is
 * never held during a call or while a request is answered. Only one call is under way at a time.
 */
final class Lease {
    private static final ThrottledLog LOG = new ThrottledLog(Lease.class);

    /** When this many requests are waiting, further ones go directly to the store, whose own queue is bounded. */
    private static final int MAX_WAITERS = 10_000;

    /** A request still unserved after this many refills asks the store directly, so that a large cost cannot starve. */
    private static final int MAX_REFILLS_AWAITED = 3;

    /** A refund or a reset can free tokens early, so a store that had none is asked again after this long. */
    private static final long LONGEST_PAUSE = Micros.SECOND / 2;

    /** A lease that nobody has asked for in this long is closed. */
    private static final long IDLE_MICROS = Micros.SECOND;

    private record Waiter(long cost, long sinceCall, long sinceMicros, CompletableFuture<Reservation> reservation) {}

    /** One call to the store. {@code wanted} is what the node needs, which may be more than its fair share. */
    private record Renewal(Charge charge, Lender.Report report, long wanted, long sentMicros, long deadlineMicros) {}

    /** This lease's holder id. It has 48 bits, which is the size of that field in the store's record. */
    private final long holder = ThreadLocalRandom.current().nextLong(1L << 48);

    private final Charge template;
    private final Leases owner;
    private final Clock clock;
    private final LeaseSizer sizer;
    private final FairShare fairShare;
    private final Overdraft overdraft;
    private final Deque<Waiter> waiters = new ArrayDeque<>();
    private final LongAdder unmetDemand = new LongAdder();
    private volatile TokenStock tokens = new TokenStock(0);
    private volatile LastGrant lastGrant;
    private volatile @Nullable CompletableFuture<Void> callUnderWay;
    private long calls;
    private long spentReported;
    private long busyMicros;
    private boolean closed;

    Lease(Charge charge, Leases owner, Clock clock, double weight, @Nullable Lease sibling) {
        this.overdraft = new Overdraft(sibling == null ? null : sibling.overdraft);
        this.template = charge.withoutRequest().withCost(1);
        this.owner = owner;
        this.clock = clock;
        this.busyMicros = clock.nowMicros();
        this.sizer = new LeaseSizer(template.limits(), busyMicros);
        this.fairShare = new FairShare(template.limits(), weight);
        this.lastGrant = LastGrant.none(template, busyMicros);
    }

    /** The future fails if a refill is needed and the store is unavailable. */
    CompletableFuture<Reservation> take(long cost) {
        TokenStock current = tokens;
        LastGrant known = lastGrant;
        long nowMicros = clock.nowMicros();
        if (current.take(cost, nowMicros)) {
            if (callUnderWay == null && known.callsForRefill(current.left(), nowMicros)) {
                refill();
            }
            return completedFuture(new Reservation.Taken(current, known.stamp()));
        }
        if (known.isDry(nowMicros)) {
            unmetDemand.add(cost);
            return completedFuture(Reservation.refusal(known.receipt(), cost));
        }
        CompletableFuture<Reservation> reservation = awaitRefill(cost);
        refill();
        return reservation;
    }

    private boolean promise(long cost) {
        return overdraft.promise(cost, template.spec().sharing().overdraft());
    }

    private synchronized CompletableFuture<Reservation> awaitRefill(long cost) {
        if (closed || waiters.size() >= MAX_WAITERS) {
            return completedFuture(Reservation.Declined.UNDECIDED);
        }
        long nowMicros = clock.nowMicros();
        if (tokens.take(cost, nowMicros)) {
            return completedFuture(new Reservation.Taken(tokens, lastGrant.stamp()));
        }
        // Use the overdraft only if the store answered the last call. In an outage, on-store-failure decides.
        if (lastGrant.isCurrent() && promise(cost)) {
            return completedFuture(new Reservation.Taken(this::endPromise, lastGrant.stamp()));
        }
        Waiter waiter = new Waiter(cost, calls, nowMicros, new CompletableFuture<>());
        waiters.add(waiter);
        return waiter.reservation();
    }

    Reservation peek(long cost) {
        long nowMicros = clock.nowMicros();
        LastGrant known = lastGrant;
        if (tokens.usable(nowMicros) >= cost) {
            return new Reservation.Taken(tokens, known.stamp());
        }
        return known.isDry(nowMicros) ? Reservation.refusal(known.receipt(), cost) : Reservation.Declined.UNDECIDED;
    }

    private synchronized void endPromise(long cost, boolean admitted) {
        overdraft.settle(cost, admitted);
    }

    List<Reading> readings(boolean refused) {
        long nowMicros = clock.nowMicros();
        return lastGrant.readings(tokens.usable(nowMicros), refused, nowMicros);
    }

    private void refill() {
        LOG.watch(renew(true), "A lease could not be refilled");
    }

    /** Calls the store, unless a call is under way. Without {@code more}, it only reports and gives tokens back. */
    private CompletableFuture<Void> renew(boolean more) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Renewal call;
        synchronized (this) {
            CompletableFuture<Void> underWay = callUnderWay;
            if (underWay != null) {
                return underWay;
            }
            call = prepare(more && !closed);
            callUnderWay = done;
        }
        CompletableFuture<Void> answered = Futures.start(() -> owner.renew(call.charge(), call.report()))
                .thenApply(grant -> onGrant(call, grant))
                .exceptionally(this::onFailure)
                .thenAccept(answers -> answers.forEach(Runnable::run));
        LOG.watch(answered.whenComplete((ran, failure) -> done.complete(null)), "A lease's waiters were not answered");
        return done;
    }

    private Renewal prepare(boolean more) {
        long nowMicros = clock.nowMicros();
        long spent = tokens.spent();
        long demand = spent - spentReported + unmetDemand.sumThenReset();
        sizer.observe(demand, nowMicros);
        fairShare.observe(spent - spentReported, demand, nowMicros);
        owner.noteSpent(spent - spentReported);
        spentReported = spent;
        busyMicros = more ? nowMicros : busyMicros;

        long stock = more ? sizer.stock() + waitingCost() + overdraft.total() : 0;
        // Keep up to twice the target stock, so that fluctuating demand does not return tokens only to ask again.
        tokens.trimTo(2 * stock);
        long keep = tokens.granted() - spent;
        long wanted = Math.max(0, stock - tokens.left());
        long firstCost = waiters.isEmpty() ? 1 : waiters.getFirst().cost();
        long life = sizer.lifeMicros();
        Lender.Report report = new Lender.Report(
                holder,
                tokens.lease(),
                ++calls,
                spent,
                keep,
                Math.min(wanted, Math.max(0, fairShare.allowance(keep))),
                Math.max(1, firstCost - tokens.left()),
                // The store keeps the lease 1.5 times as long, so that the last report arrives before it expires.
                life * 3 / 2,
                Math.min(fairShare.windowMicros(), IDLE_MICROS),
                closed ? new Lender.Peer(1, 0, 0) : fairShare.self(sizer.demandPerMicro()));
        return new Renewal(template.withCost(firstCost), report, wanted, nowMicros, nowMicros + life);
    }

    /** Applies a grant. Returns the tasks that answer the waiters, which must be run outside the lock. */
    private synchronized List<Runnable> onGrant(Renewal call, Lender.Grant grant) {
        long nowMicros = clock.nowMicros();
        sizer.observeRoundTrip(nowMicros - call.sentMicros());
        boolean awaited = !waiters.isEmpty();
        if (awaited) {
            sizer.observeDrySpell(
                    tokens.taken(), waitingCost(), waiters.getFirst().sinceMicros(), nowMicros);
        }
        fairShare.divide(grant.others(), grant.receipt(), nowMicros);
        TokenStock current = grant.lease() == tokens.lease() ? tokens : new TokenStock(grant.lease());
        spentReported = current == tokens ? spentReported : 0;
        current.add(grant.tokens(), overdraft.repay(grant.tokens()), call.deadlineMicros());
        boolean dry = grant.tokens() < call.wanted() && nowMicros < call.deadlineMicros();
        // The stamp spans two lease lifetimes, because a token that misses the next report is logged by the one after
        // it, or when that one's lease ends.
        Stamp stamp = new Stamp(
                grant.storeMicros(), grant.storeMicros() + 2 * call.report().lifeMicros(), false);
        List<Runnable> answers = serveWaiters(current, grant.receipt(), stamp, dry, nowMicros);
        sizer.observeRefill(current.taken(), awaited, nowMicros);

        long storeWait = grant.receipt().waitMicros();
        long wait = Math.max(
                sizer.pauseMicros(),
                Math.max(storeWait, fairShare.waitMicros(call.charge().cost(), nowMicros)));
        // A wait of over a window is due to held tokens, which their holders will soon report or return.
        long pause = grant.tokens() > 0 || storeWait > fairShare.windowMicros()
                ? sizer.pauseMicros()
                : Math.min(wait, LONGEST_PAUSE);
        tokens = current;
        lastGrant = new LastGrant(
                grant.receipt(),
                stamp,
                nowMicros,
                sizer.reserve(),
                call.sentMicros() + sizer.renewalMicros(),
                dry ? nowMicros + pause : 0,
                nowMicros + wait);
        callUnderWay = null;
        if (!waiters.isEmpty()) {
            answers.add(this::refill);
        }
        return answers;
    }

    private long waitingCost() {
        return waiters.stream().mapToLong(Waiter::cost).sum();
    }

    private List<Runnable> serveWaiters(TokenStock current, Charge heard, Stamp stamp, boolean dry, long nowMicros) {
        List<Runnable> answers = new ArrayList<>();
        for (Iterator<Waiter> queue = waiters.iterator(); queue.hasNext(); ) {
            Waiter waiter = queue.next();
            Reservation reservation;
            if (current.take(waiter.cost(), nowMicros)) {
                reservation = new Reservation.Taken(current, stamp);
            } else if (dry) {
                // Try the overdraft, because the tokens that this waiter was told to retry for may have been used to
                // repay it.
                reservation = promise(waiter.cost())
                        ? new Reservation.Taken(this::endPromise, stamp)
                        : Reservation.refusal(heard, waiter.cost());
            } else if (closed || calls - waiter.sinceCall() >= MAX_REFILLS_AWAITED) {
                reservation = Reservation.Declined.UNDECIDED;
            } else {
                continue;
            }
            queue.remove();
            unmetDemand.add(reservation instanceof Reservation.Declined ? waiter.cost() : 0);
            answers.add(() -> waiter.reservation().complete(reservation));
        }
        return answers;
    }

    private synchronized List<Runnable> onFailure(Throwable failure) {
        if (!StoreUnavailableException.isCauseOf(failure)) {
            LOG.error("A lease could not be renewed", failure);
        }
        List<Runnable> answers = waiters.stream()
                .<Runnable>map(waiter -> () -> waiter.reservation().completeExceptionally(failure))
                .toList();
        waiters.clear();
        lastGrant = lastGrant.afterFailedCall();
        callUnderWay = null;
        return answers;
    }

    /** Returns the tokens of a lease that has run out, and says whether it was idle for long enough to be closed. */
    boolean closeIfIdle() {
        long nowMicros = clock.nowMicros();
        synchronized (this) {
            if (callUnderWay != null || nowMicros < tokens.deadlineMicros()) {
                return false;
            }
            if (tokens.granted() == spentReported) {
                // Keep a lease that has a debt open until the requests that caused the debt have left the window.
                long patience =
                        IDLE_MICROS + (overdraft.total() > 0 ? template.spec().retentionMicros() : 0);
                if (nowMicros - busyMicros <= patience) {
                    return false;
                }
                overdraft.repay(Long.MAX_VALUE);
                closed = true;
                return true;
            }
        }
        LOG.watch(renew(false), "A lease's tokens could not be returned");
        return false;
    }

    /** Tells the store what has been spent up to now, and gives back the rest. */
    CompletableFuture<Void> report() {
        return endOfCall().thenCompose(earlier -> renew(false));
    }

    /** Tells the store what has been spent up to now, in an ordinary refill. */
    CompletableFuture<Void> flush() {
        return endOfCall().thenCompose(earlier -> hasUnreported() ? renew(true) : endOfCall());
    }

    private CompletableFuture<Void> endOfCall() {
        return requireNonNullElse(callUnderWay, completedFuture(null));
    }

    private synchronized boolean hasUnreported() {
        return tokens.spent() > spentReported || !lastGrant.isCurrent() || overdraft.total() > 0;
    }

    /**
     * Refunds a charge's tokens locally, and returns whether it could. That is possible only if they were spent after
     * the latest call to the store began.
     */
    synchronized boolean takeBack(Charge receipt, long count) {
        boolean unreported = callUnderWay == null
                && lastGrant.isCurrent()
                && lastGrant.stamp().equals(receipt.stamp())
                && tokens.spent() - spentReported >= count
                && clock.nowMicros() < tokens.deadlineMicros()
                && serves(receipt);
        if (unreported) {
            tokens.refund(count);
        }
        return unreported;
    }

    /** Drops the cached refusal, which may no longer hold now that the store's count has changed. */
    synchronized void reconsider() {
        lastGrant = lastGrant.withoutRefusal();
    }

    CompletableFuture<Void> close() {
        synchronized (this) {
            closed = true;
        }
        return report();
    }

    long held() {
        return tokens.usable(clock.nowMicros());
    }

    boolean serves(Charge charge) {
        return template.hasRuleOf(charge);
    }

    synchronized long microsUntilIdleCheck() {
        long left = tokens.deadlineMicros() - clock.nowMicros();
        return left > 0 ? left : sizer.horizonMicros() + Micros.MILLI;
    }
}
