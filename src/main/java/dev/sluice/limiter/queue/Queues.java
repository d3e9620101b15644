package dev.sluice.limiter.queue;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.Clock;
import dev.sluice.core.CounterId;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import dev.sluice.decision.Decision;
import dev.sluice.limiter.Judge;
import dev.sluice.rules.Claim;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Holds requests until they fit.
 *
 * <p>A waiter stands in the line of the counter that keeps it out longest. Only the front of a line asks the store,
 * when a timer says that room is due. Each try matches the rules afresh, so waiters follow a reload. All state here
 * changes in serial tasks, so there is no lock, and no thread for a waiter.
 */
public final class Queues {
    /** Room can come early, by a refund or a reset on another node. */
    private static final long LONGEST_SLEEP = Micros.SECOND;

    private final SerialExecutor serial = new SerialExecutor();
    private final Map<CounterId, WaitingLine> lines = new ConcurrentHashMap<>();
    private final AtomicLong tickets = new AtomicLong();
    private final AtomicInteger waiting = new AtomicInteger();
    private final Judge judge;
    private final Clock clock;
    private final int maxWaiters;
    private boolean draining;

    public Queues(Judge judge, Clock clock, int maxWaiters) {
        this.judge = judge;
        this.clock = clock;
        this.maxWaiters = maxWaiters;
    }

    /** Cancelling the future takes the request out of its line, uncharged. */
    public CompletableFuture<Decision> admit(
            List<Claim> claims, Supplier<List<Claim>> afresh, int priority, boolean patient) {
        Waiter waiter = new Waiter(afresh, priority, tickets.incrementAndGet(), clock.nowMicros());
        waiter.leaving = !patient;
        if (claims.stream().anyMatch(claim -> lines.containsKey(claim.counter()))) {
            serial.run(() -> attempt(waiter, false));
        } else {
            // With no line to respect, a request that fits never comes near the serial tasks.
            var unused = judge.ask(claims, Mode.CONSUME).thenAccept(decision -> {
                if (decision.verdict() == Verdict.REFUSED) {
                    serial.run(() -> heard(waiter, claims, decision, null));
                } else {
                    answer(waiter, claims, decision);
                }
            });
        }
        return waiter.answer;
    }

    /** Charges the waiter if it is its turn, else only looks. {@code called} says that its own line has room for it. */
    private void attempt(Waiter waiter, boolean called) {
        if (waiter.asking || waiter.answer.isDone()) {
            return;
        }
        waiter.asking = true;
        List<Claim> claims = new ArrayList<>(waiter.claims.get());
        Claim behind = null;
        for (int i = 0; i < claims.size() && behind == null; i++) {
            Claim claim = claims.get(i);
            // What costs nothing takes nothing from those in line.
            WaitingLine line = Judge.mayQueue(claim) && claim.charge().cost() > 0 ? lines.get(claim.counter()) : null;
            if (line != null && !(called && line == waiter.line) && line.hasAnyoneBefore(waiter)) {
                behind = claim;
                claims.set(i, Forecast.withThoseBefore(claim, line.costBefore(waiter)));
            }
        }
        Claim yielded = behind;
        var unused = judge.ask(claims, yielded == null ? Mode.CONSUME : Mode.PEEK)
                .thenAccept(decision -> serial.run(() -> heard(waiter, claims, decision, yielded)));
    }

    /** {@code yielded} is the claim on which others came first, if the store was only asked to look. */
    private void heard(Waiter waiter, List<Claim> claims, Decision decision, @Nullable Claim yielded) {
        waiter.asking = false;
        if (decision.failed() || (decision.allowed() && yielded == null)) {
            WaitingLine line = waiter.line;
            long room = decision.allowed() && line != null && line.first() == waiter ? roomIn(line, decision) : 0;
            leave(waiter, room);
            answer(waiter, claims, decision);
            return;
        }
        for (Claim claim : decision.claims()) {
            WaitingLine line = lines.get(claim.counter());
            boolean gaveWay = yielded != null && yielded.rule() == claim.rule();
            if (gaveWay || (line != null && claim.charge().waitMicros() > 0)) {
                Forecast.lengthen(claim.charge(), (line == null ? 0 : line.costBefore(waiter)) + cost(claim, yielded));
            }
        }
        Decision refusal = new Decision(Verdict.REFUSED, decision.claims());
        long deadline = deadline(waiter, refusal);
        Claim claim = refusal.refusing().claim();
        boolean hopeful =
                !waiter.leaving && !waiter.answer.isDone() && refusal.waitMicros() <= deadline - clock.nowMicros();
        if (hopeful && !draining && join(waiter, claim, cost(claim, yielded), deadline)) {
            sleep(requireNonNull(waiter.line), waiter, refusal.waitMicros());
        } else {
            leave(waiter, 0);
            answer(waiter, claims, hopeful && draining ? new Decision(Verdict.DRAINING, List.of()) : refusal);
        }
    }

    private static long cost(Claim claim, @Nullable Claim yielded) {
        return (yielded != null && yielded.rule() == claim.rule() ? yielded : claim)
                .charge()
                .cost();
    }

    /** The least patient of the refusing rules sets it, and one without a queue has no patience. */
    private static long deadline(Waiter waiter, Decision refusal) {
        return waiter.arrivedMicros
                + refusal.claims().stream()
                        .filter(claim -> claim.charge().waitMicros() > 0)
                        .map(claim -> claim.rule().refusal().queue())
                        .mapToLong(queue -> queue == null ? 0 : queue.waitMicros())
                        .min()
                        .orElseThrow();
    }

    private static long roomIn(WaitingLine line, Decision decision) {
        return decision.readings().stream()
                .filter(reading -> reading.claim().counter().equals(line.counter))
                .mapToLong(Decision.Reading::remaining)
                .min()
                .orElse(0);
    }

    private boolean join(Waiter waiter, Claim claim, long cost, long deadline) {
        CounterId counter = claim.counter();
        WaitingLine line = lines.get(counter);
        if (line == null || line != waiter.line) {
            leave(waiter, 0);
            boolean full = waiting.get() >= maxWaiters
                    || (line != null
                            && line.size()
                                    >= requireNonNull(claim.rule().refusal().queue())
                                            .size());
            Waiter displaced = full && line != null && line.last().priority < waiter.priority ? line.last() : null;
            if (full && displaced == null) {
                return false;
            }
            waiter.cost = cost;
            waiter.line = lines.computeIfAbsent(counter, WaitingLine::new);
            waiter.line.add(waiter);
            waiting.incrementAndGet();
            var unused = waiter.answer.whenComplete((decision, hungUp) -> {
                if (hungUp != null) {
                    serial.run(() -> leave(waiter, 0));
                }
            });
            if (displaced != null) {
                leave(displaced, 0);
                dismiss(displaced);
            }
        }
        cancel(waiter.timeout);
        // Just after the deadline, so that room which comes exactly then is given out first.
        waiter.timeout = clock.schedule(deadline + 1 - clock.nowMicros(), () -> serial.run(() -> dismiss(waiter)));
        return true;
    }

    private void dismiss(Waiter waiter) {
        waiter.leaving = true;
        attempt(waiter, false);
    }

    private void sleep(WaitingLine line, Waiter waiter, long micros) {
        if (line.first() == waiter) {
            cancel(line.alarm);
            line.alarm = clock.schedule(Math.min(micros, LONGEST_SLEEP), () -> serial.run(() -> call(line, 0)));
        }
    }

    /** Lets the front of a line try: as many at once as there is known to be room for, so that Redis gets a batch. */
    private void call(WaitingLine line, long room) {
        line.front(room).forEach(waiter -> attempt(waiter, true));
    }

    private void leave(Waiter waiter, long room) {
        WaitingLine line = waiter.line;
        if (line == null) {
            return;
        }
        boolean wasFirst = line.first() == waiter;
        line.remove(waiter);
        waiter.line = null;
        waiting.decrementAndGet();
        cancel(waiter.timeout);
        if (line.size() == 0) {
            lines.remove(line.counter);
            cancel(line.alarm);
        } else if (wasFirst && !line.first().asking) {
            call(line, room);
        }
    }

    private void answer(Waiter waiter, List<Claim> claims, Decision decision) {
        if (!waiter.answer.isDone()) {
            judge.conclude(decision, claims, Mode.CONSUME);
        }
        if (!waiter.answer.complete(decision) && decision.allowed()) {
            // It hung up while Redis was deciding.
            var unused = judge.ask(claims, Mode.REFUND);
        }
    }

    private static void cancel(Clock.@Nullable Timer timer) {
        if (timer != null) {
            timer.cancel();
        }
    }

    /** The counter may have room sooner than its line expects. */
    public void wake(Claim claim) {
        WaitingLine line = lines.get(claim.counter());
        if (line != null) {
            serial.run(() -> call(line, 0));
        }
    }

    public void wakeAll() {
        serial.run(() -> List.copyOf(lines.values()).forEach(line -> call(line, 0)));
    }

    /** Answers every waiter, and from now on every request that would have waited. */
    public void drain() {
        serial.run(() -> {
            draining = true;
            for (WaitingLine line : List.copyOf(lines.values())) {
                // From the back, so that nobody is called forward.
                while (line.size() > 0) {
                    Waiter waiter = line.last();
                    leave(waiter, 0);
                    waiter.answer.complete(new Decision(Verdict.DRAINING, List.of()));
                }
            }
        });
    }

    public int waiting() {
        return waiting.get();
    }
}
