package dev.sluice.store.lease;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.Micros;
import dev.sluice.store.lease.Reservation.Other;
import dev.sluice.store.lease.Reservation.Taken;
import dev.sluice.store.redis.RenewOperation;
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
 * <p>Tokens are reserved before they are spent, so the limit holds. Redis counts a token in every window while it is
 * held, and logs it no earlier than it was spent: when this node reports it, or else at the lease's end, which comes
 * after this node's own deadline. One call at a time reports, returns what is not needed, and asks for more.
 *
 * <p>Spending takes no lock. The lock covers refills and the requests that wait for them, and is never held across a
 * call or while a request is answered.
 */
final class Lease {
    private record Waiter(long cost, long sinceCall, long sinceMicros, CompletableFuture<Reservation> hold) {}

    private static final int MAX_WAITERS = 10_000;
    private static final int MAX_REFILLS_AWAITED = 3;

    private final long holder = ThreadLocalRandom.current().nextLong(1L << 48);
    private final Charge template;
    private final Leases owner;
    private final Clock clock;
    private final LeaseSizer pace;
    private final FairShare fairness;
    private final Overdraft overdraft;
    private final Deque<Waiter> waiters = new ArrayDeque<>();
    private final LongAdder unspentDemand = new LongAdder();
    private volatile TokenStock tokens = new TokenStock(0);
    private volatile LastGrant standing;
    private volatile @Nullable CompletableFuture<Void> call;
    private long calls;
    private long spentSeen;
    private long busyMicros;
    private boolean closed;

    Lease(Charge template, Leases owner, Clock clock, double weight, @Nullable Lease sibling) {
        this.overdraft = new Overdraft(sibling == null ? null : sibling.overdraft);
        this.template = new Charge(template.spec(), template.key(), template.limits(), 1);
        this.owner = owner;
        this.clock = clock;
        this.busyMicros = clock.nowMicros();
        this.pace = new LeaseSizer(template.limits(), busyMicros);
        this.fairness = new FairShare(template.limits(), weight);
        this.standing = LastGrant.outOfTouch(this.template, busyMicros);
    }

    /** Fails if a refill is needed and Redis is away. */
    CompletableFuture<Reservation> take(long cost) {
        TokenStock current = tokens;
        LastGrant known = standing;
        long nowMicros = clock.nowMicros();
        if (current.take(cost, nowMicros)) {
            if (call == null && known.callsForRefill(current.left(), nowMicros)) {
                refill();
            }
            return completedFuture(new Taken(current));
        }
        if (known.isDry(nowMicros)) {
            unspentDemand.add(cost);
            return completedFuture(Reservation.refusal(known.readings(), cost));
        }
        CompletableFuture<Reservation> hold = await(cost);
        refill();
        return hold;
    }

    private boolean promise(long cost) {
        return overdraft.promise(cost, template.spec().sharing().overdraft());
    }

    private synchronized CompletableFuture<Reservation> await(long cost) {
        if (closed || waiters.size() >= MAX_WAITERS) {
            return completedFuture(Other.UNDECIDED);
        }
        long nowMicros = clock.nowMicros();
        if (tokens.take(cost, nowMicros)) {
            return completedFuture(new Taken(tokens));
        }
        // Only a node that has just heard from Redis may run ahead of it: in an outage on-store-failure decides.
        if (standing.isInTouch() && promise(cost)) {
            return completedFuture(Other.PROMISED);
        }
        Waiter waiter = new Waiter(cost, calls, nowMicros, new CompletableFuture<>());
        waiters.add(waiter);
        return waiter.hold();
    }

    Reservation peek(long cost) {
        long nowMicros = clock.nowMicros();
        if (tokens.usable(nowMicros) >= cost) {
            return new Taken(tokens);
        }
        LastGrant known = standing;
        return known.isDry(nowMicros) ? Reservation.refusal(known.readings(), cost) : Other.UNDECIDED;
    }

    /** Ends a promise: it becomes a debt, or nothing. */
    synchronized void settle(long cost, boolean kept) {
        overdraft.settle(cost, kept);
    }

    void read(Charge charge, boolean refused) {
        long nowMicros = clock.nowMicros();
        standing.read(charge, tokens.usable(nowMicros), refused, nowMicros);
    }

    private void refill() {
        var unused = renew(true);
    }

    /** Calls Redis, unless a call is under way. Without {@code more}, it only reports and gives back. Never fails. */
    private CompletableFuture<Void> renew(boolean more) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        long sentMicros = clock.nowMicros();
        long deadlineMicros;
        long wanted;
        RenewOperation.Report report;
        Charge readings;
        synchronized (this) {
            CompletableFuture<Void> underWay = call;
            if (underWay != null) {
                return underWay;
            }
            call = done;
            long spent = tokens.spent();
            long demand = spent - spentSeen + unspentDemand.sumThenReset();
            pace.observe(demand, sentMicros);
            fairness.observe(spent - spentSeen, demand, sentMicros);
            owner.noteSpent(spent - spentSeen);
            spentSeen = spent;
            more &= !closed;
            busyMicros = more ? sentMicros : busyMicros;
            long stock = more ? pace.stock() + waitingCost() + overdraft.total() : 0;
            tokens.trimTo(more ? 2 * stock : 0);
            long keep = tokens.granted() - spent;
            wanted = more ? Math.max(0, stock - tokens.left()) : 0;
            long least = waiters.isEmpty() ? 1 : Math.max(1, waiters.getFirst().cost() - tokens.left());
            long want = Math.min(wanted, Math.max(0, fairness.allowance(keep)));
            long life = pace.lifeMicros();
            deadlineMicros = sentMicros + life;
            // Redis waits half as long again, so that a last report arrives before it counts everything as spent.
            report = new RenewOperation.Report(
                    holder,
                    tokens.lease(),
                    ++calls,
                    spent,
                    keep,
                    want,
                    least,
                    life * 3 / 2,
                    Math.min(fairness.windowMicros(), Micros.SECOND),
                    closed ? new RenewOperation.Peer(1, 0, 0) : fairness.self(pace.demandPerMicro()));
            readings = new Charge(
                    template.spec(),
                    template.key(),
                    template.limits(),
                    waiters.isEmpty() ? 1 : waiters.getFirst().cost());
        }
        var unused = owner.renew(readings, report).whenComplete((grant, away) -> {
            List<Runnable> answers =
                    away == null ? granted(grant, readings, wanted, sentMicros, deadlineMicros) : failed(away);
            answers.forEach(Runnable::run);
            done.complete(null);
        });
        return done;
    }

    private synchronized List<Runnable> granted(
            RenewOperation.Grant grant, Charge readings, long wanted, long sentMicros, long deadlineMicros) {
        long nowMicros = clock.nowMicros();
        pace.observeRoundTrip(nowMicros - sentMicros);
        boolean awaited = !waiters.isEmpty();
        if (awaited) {
            pace.observeDrySpell(
                    tokens.taken(), waitingCost(), waiters.getFirst().sinceMicros(), nowMicros);
        }
        fairness.meet(grant.others(), readings, nowMicros);
        TokenStock current = grant.lease() == tokens.lease() ? tokens : new TokenStock(grant.lease());
        spentSeen = current == tokens ? spentSeen : 0;
        current.add(grant.tokens(), overdraft.repay(grant.tokens()), deadlineMicros);

        boolean dry = grant.tokens() < wanted && nowMicros < deadlineMicros;
        List<Runnable> answers = serveWaiters(current, readings, dry, nowMicros);
        pace.observeRefill(current.taken(), awaited, nowMicros);
        long wait = Math.max(
                pace.pauseMicros(), Math.max(readings.waitMicros(), fairness.waitMicros(readings.cost(), nowMicros)));
        // A refund, a reset or a lease that comes back can free tokens sooner, so Redis is asked again within a second.
        long pause = grant.tokens() > 0 || readings.waitMicros() > fairness.windowMicros()
                ? pace.pauseMicros()
                : Math.min(wait, Micros.SECOND / 2);

        tokens = current;
        standing = new LastGrant(
                readings,
                nowMicros,
                pace.reserve(),
                sentMicros + pace.horizonMicros() * 3 / 2,
                dry ? nowMicros + pause : 0,
                nowMicros + wait);
        call = null;
        if (!waiters.isEmpty()) {
            answers.add(this::refill);
        }
        return answers;
    }

    private long waitingCost() {
        return waiters.stream().mapToLong(Waiter::cost).sum();
    }

    /** Takes out the waiters that can be answered, and returns the answering, to be done outside the lock. */
    private List<Runnable> serveWaiters(TokenStock current, Charge readings, boolean dry, long nowMicros) {
        List<Runnable> answers = new ArrayList<>();
        for (Iterator<Waiter> queue = waiters.iterator(); queue.hasNext(); ) {
            Waiter waiter = queue.next();
            Reservation hold;
            if (current.take(waiter.cost(), nowMicros)) {
                hold = new Taken(current);
            } else if (dry) {
                // Tokens that this waiter was told to come back for may have gone to the debt.
                hold = promise(waiter.cost()) ? Other.PROMISED : Reservation.refusal(readings, waiter.cost());
            } else if (closed || calls - waiter.sinceCall() >= MAX_REFILLS_AWAITED) {
                hold = Other.UNDECIDED;
            } else {
                continue;
            }
            queue.remove();
            unspentDemand.add(hold instanceof Taken || hold == Other.PROMISED ? 0 : waiter.cost());
            answers.add(() -> waiter.hold().complete(hold));
        }
        return answers;
    }

    private synchronized List<Runnable> failed(Throwable away) {
        List<Runnable> answers = waiters.stream()
                .<Runnable>map(waiter -> () -> waiter.hold().completeExceptionally(away))
                .toList();
        waiters.clear();
        standing = LastGrant.outOfTouch(standing.readings(), standing.heardMicros());
        call = null;
        return answers;
    }

    /** Returns the tokens of a lease that has run out, and says whether it has been quiet for long enough to go. */
    boolean tend() {
        long nowMicros = clock.nowMicros();
        synchronized (this) {
            if (call != null || nowMicros < tokens.deadlineMicros()) {
                return false;
            }
            if (tokens.granted() == spentSeen) {
                // A debt is remembered for as long as the requests behind it count.
                long patience =
                        Micros.SECOND + (overdraft.total() > 0 ? template.spec().retentionMicros() : 0);
                if (nowMicros - busyMicros <= patience) {
                    return false;
                }
                overdraft.repay(Long.MAX_VALUE);
                closed = true;
                return true;
            }
        }
        var unused = renew(false);
        return false;
    }

    /** Tells Redis what has been spent up to now. */
    CompletableFuture<Void> report() {
        return requireNonNullElse(call, CompletableFuture.<Void>completedFuture(null))
                .thenCompose(earlier -> renew(false));
    }

    /** Redis's count has changed, so a refusal may no longer hold. */
    synchronized void reconsider() {
        standing = standing.withoutRefusal();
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

    synchronized long microsUntilTending() {
        long left = tokens.deadlineMicros() - clock.nowMicros();
        return left > 0 ? left : pace.horizonMicros() + Micros.MILLI;
    }
}
