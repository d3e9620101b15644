package dev.sluice.engine.queue;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.hold.SlotHolders;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Holds requests until they fit.
 *
 * <p>Each counter has its own line, and a waiter joins the line of the counter with the longest wait. Only the front of
 * a line asks the store, when a timer says that there should be room. Each attempt matches the rules again, so waiters
 * follow a reload. All state changes run on a serial executor, so there are no locks and no thread per waiter.
 */
public final class Queues {
    private static final ThrottledLog LOG = new ThrottledLog(Queues.class);

    /** A line retries at least this often, because a refund or a reset on another node can free room early. */
    private static final long LONGEST_SLEEP = Micros.SECOND;

    private final SerialExecutor serial;
    private final Map<CounterId, WaitingLine> lines = new ConcurrentHashMap<>();
    private final AtomicLong tickets = new AtomicLong();
    private final AtomicInteger waiting = new AtomicInteger();
    private final BiFunction<List<Charge>, Mode, CompletableFuture<Decision>> store;
    private final Consumer<Decision> takeBack;
    private final Clock clock;
    private final int maxWaiters;
    private final ToIntFunction<Request> priorities;
    private final SlotHolders holders = new SlotHolders(this::onSlotFreed);
    private boolean draining;

    /** Creates the queues. {@code takeBack} undoes a decision whose caller hung up while the store was deciding. */
    public Queues(
            BiFunction<List<Charge>, Mode, CompletableFuture<Decision>> store,
            Consumer<Decision> takeBack,
            Clock clock,
            int maxWaiters,
            ToIntFunction<Request> priorities) {
        this.takeBack = takeBack;
        this.serial = new SerialExecutor(clock);
        this.store = store;
        this.clock = clock;
        this.maxWaiters = maxWaiters;
        this.priorities = priorities;
    }

    /**
     * Whether the request must go through the queues. Slots and held charges must, even without a queue, because they
     * have to be given back if they are granted after the caller has hung up.
     */
    public static boolean appliesTo(List<Charge> charges) {
        return ChargeLists.any(charges, charge -> charge.hasQueue() || charge.isSlot() || charge.holdId() != 0);
    }

    /**
     * Decides a request in its turn. Cancelling the future takes the request out of its line, uncharged.
     *
     * @param matchAgain returns the request's charges under the current rules. If it is null, the request never waits.
     * @param patienceMicros how long the request may wait for any rule, with or without a queue. If it is 0, only the
     *     rules' queues apply.
     */
    public CompletableFuture<Decision> admit(
            List<Charge> charges, @Nullable Supplier<List<Charge>> matchAgain, long patienceMicros) {
        Waiter waiter = new Waiter(
                matchAgain == null ? () -> charges : matchAgain,
                charges.isEmpty() ? CounterKey.GLOBAL : charges.get(0).sender(),
                priorityOf(charges),
                tickets.incrementAndGet(),
                clock.nowMicros());
        waiter.leaving = matchAgain == null;
        waiter.patienceMicros = patienceMicros;
        if (hasWaitersFor(charges)) {
            run(waiter, () -> attempt(waiter, false));
        } else {
            // Nobody is waiting for these counters, so a request that fits can skip the serial executor.
            whenAnswered(waiter, store.apply(charges, Mode.CONSUME), decision -> {
                if (decision.verdict() == Verdict.REFUSED) {
                    run(waiter, () -> onStoreAnswer(waiter, charges, decision, Set.of()));
                } else {
                    answer(waiter, decision);
                }
            });
        }
        return waiter.answer;
    }

    public boolean hasWaitersFor(List<Charge> charges) {
        return ChargeLists.any(charges, charge -> lineOf(charge) != null);
    }

    private @Nullable WaitingLine lineOf(Charge charge) {
        return lines.isEmpty() ? null : lines.get(charge.counter());
    }

    public int waitingFor(Charge charge) {
        WaitingLine line = lineOf(charge);
        return line == null ? 0 : line.size();
    }

    private int priorityOf(List<Charge> charges) {
        return charges.isEmpty() ? 0 : priorities.applyAsInt(charges.get(0).request());
    }

    /** Runs a serial task for a waiter. If the task fails, so does the request, which would otherwise wait for ever. */
    private void run(Waiter waiter, Runnable task) {
        serial.execute(() -> {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                fail(waiter, e);
            }
        });
    }

    private void whenAnswered(Waiter waiter, CompletableFuture<Decision> decision, Consumer<Decision> action) {
        var unused = decision.thenAccept(action).exceptionally(failure -> {
            serial.execute(() -> fail(waiter, Futures.cause(failure)));
            return null;
        });
    }

    private void fail(Waiter waiter, Throwable failure) {
        if (!waiter.answer.completeExceptionally(failure)) {
            LOG.error("A queued request failed after it had ended", failure);
        }
        leave(waiter);
    }

    /**
     * Charges the waiter if it is its turn, and otherwise only peeks. {@code called} means that the waiter's line has
     * called it forward, so it need not yield to those ahead of it in that line.
     */
    private void attempt(Waiter waiter, boolean called) {
        if (waiter.asking || waiter.answer.isDone()) {
            return;
        }
        List<Charge> charges = waiter.charges.get();
        List<Charge> asked = new ArrayList<>(charges.size());
        Set<CounterId> behindOthers = new HashSet<>();
        for (Charge charge : charges) {
            // A charge that needs no room cannot delay the waiters, so it skips the line.
            WaitingLine line = waiter.mayWaitFor(charge) && charge.required() > 0 ? lines.get(charge.counter()) : null;
            if (line != null && !(called && line == waiter.line) && line.hasAnyoneBefore(waiter)) {
                behindOthers.add(line.counter);
                asked.add(Forecast.behind(charge, line.costBefore(waiter)));
            } else {
                asked.add(charge);
            }
        }
        ask(waiter, charges, asked, behindOthers);
    }

    private void ask(Waiter waiter, List<Charge> charges, List<Charge> asked, Set<CounterId> behindOthers) {
        waiter.asking = true;
        whenAnswered(
                waiter,
                store.apply(asked, behindOthers.isEmpty() ? Mode.CONSUME : Mode.PEEK),
                decision -> run(waiter, () -> onStoreAnswer(waiter, charges, decision, behindOthers)));
    }

    /**
     * Answers the waiter or puts it in a line. {@code behindOthers} has the counters on which other waiters are ahead
     * of it. If there are any, the store has only peeked.
     */
    private void onStoreAnswer(Waiter waiter, List<Charge> charges, Decision decision, Set<CounterId> behindOthers) {
        waiter.asking = false;
        if (decision.failed() || (decision.allowed() && behindOthers.isEmpty())) {
            WaitingLine line = waiter.line;
            leave(waiter, line != null && line.first() == waiter ? roomIn(line, decision) : 0, decision.allowed());
            answer(waiter, decision);
            return;
        }
        Decision refusal = Forecast.refusal(waiter, charges, decision, behindOthers, lines);
        if (refusal.waitMicros() == 0) {
            // The rules that the others are waiting for were skipped during an outage, so this request need not wait.
            ask(waiter, charges, charges, Set.of());
            return;
        }
        long deadline = waiter.deadline(refusal);
        boolean hopeful =
                !waiter.leaving && !waiter.answer.isDone() && refusal.waitMicros() <= deadline - clock.nowMicros();
        if (hopeful && !draining && join(waiter, refusal.refusing(), deadline)) {
            sleep(requireNonNull(waiter.line), waiter, refusal.waitMicros());
        } else {
            leave(waiter);
            answer(waiter, hopeful && draining ? drained(refusal.refusing()) : refusal);
        }
    }

    private static long roomIn(WaitingLine line, Decision decision) {
        return decision.receipts().stream()
                .filter(receipt -> receipt.counter().equals(line.counter))
                .flatMap(receipt -> receipt.readings().stream())
                .mapToLong(Reading::remaining)
                .min()
                .orElse(0);
    }

    private boolean join(Waiter waiter, Charge charge, long deadline) {
        WaitingLine line = lines.get(charge.counter());
        if (line == null || line != waiter.line) {
            leave(waiter);
            Rule.Queue queue = charge.rule().refusal().queue();
            int size = queue == null ? maxWaiters : queue.size();
            boolean full = waiting.get() >= maxWaiters || (line != null && line.size() >= size);
            Waiter displaced = full && line != null ? line.displacedBy(waiter) : null;
            if (full && displaced == null) {
                return false;
            }
            waiter.cost = charge.required();
            waiter.waitsFor = charge;
            waiter.line = lines.computeIfAbsent(
                    charge.counter(),
                    counter -> new WaitingLine(
                            counter, charge.isSlot() ? client -> holders.heldBy(counter, client) : null));
            waiter.line.add(waiter);
            waiting.incrementAndGet();
            if (waiter.timeout == null) {
                var unused = waiter.answer.exceptionally(hungUp -> {
                    serial.execute(() -> leave(waiter));
                    return null;
                });
            }
            if (displaced != null) {
                leave(displaced);
                run(displaced, () -> dismiss(displaced));
            }
        }
        cancel(waiter.timeout);
        // Fire just after the deadline, so that the waiter still gets room that frees up exactly at the deadline.
        waiter.timeout = clock.schedule(deadline + 1 - clock.nowMicros(), () -> run(waiter, () -> dismiss(waiter)));
        return true;
    }

    private void dismiss(Waiter waiter) {
        waiter.leaving = true;
        attempt(waiter, false);
    }

    private void sleep(WaitingLine line, Waiter waiter, long micros) {
        // The order may have changed while the store was answering, which would leave the line without an alarm.
        if (line.first() == waiter || (line.alarm == null && !line.first().asking)) {
            cancel(line.alarm);
            line.alarm =
                    clock.schedule(Math.min(micros, LONGEST_SLEEP), () -> serial.execute(() -> retryFront(line, 0)));
        }
    }

    /** Retries as many waiters as the known room allows at once, so that a shared store gets them in one batch. */
    private void retryFront(WaitingLine line, long room) {
        cancel(line.alarm);
        line.alarm = null;
        line.front(room).forEach(waiter -> run(waiter, () -> attempt(waiter, waiter.line == line)));
    }

    private void leave(Waiter waiter) {
        leave(waiter, 0, false);
    }

    private void leave(Waiter waiter, long room, boolean served) {
        WaitingLine line = waiter.line;
        if (line == null) {
            return;
        }
        Waiter first = line.first();
        if (served) {
            line.onServed(waiter, tickets.incrementAndGet());
        }
        line.remove(waiter);
        waiter.line = null;
        waiting.decrementAndGet();
        cancel(waiter.timeout);
        if (line.size() == 0) {
            lines.remove(line.counter);
            cancel(line.alarm);
        } else if ((line.first() != first || line.alarm == null) && !line.first().asking) {
            retryFront(line, room);
        }
    }

    private void answer(Waiter waiter, Decision decision) {
        if (!waiter.answer.complete(decision)) {
            takeBack.accept(decision);
        }
    }

    private static void cancel(Clock.@Nullable Timer timer) {
        if (timer != null) {
            timer.cancel();
        }
    }

    /** Tells the line of the charge's counter that there may be room sooner than it expects. */
    public void wake(Charge charge) {
        WaitingLine line = lineOf(charge);
        if (line != null) {
            serial.execute(() -> retryFront(line, 0));
        }
    }

    /** Reorders the counter's line. It is woken afterwards, when the store has released the slot. */
    private void onSlotFreed(CounterId counter, CounterKey client) {
        WaitingLine line = lines.get(counter);
        if (line != null) {
            serial.execute(() -> line.onSlotFreed(client));
        }
    }

    public SlotHolders holders() {
        return holders;
    }

    /** After a reload, reorders the waiters by their new priorities and retries the front of each line. */
    public void followRules() {
        serial.execute(() -> {
            List<WaitingLine> all = List.copyOf(lines.values());
            allWaiters().forEach(waiter -> run(waiter, () -> reconsider(waiter)));
            serial.execute(() -> all.forEach(line -> retryFront(line, 0)));
        });
    }

    private List<Waiter> allWaiters() {
        return lines.values().stream().flatMap(line -> line.all().stream()).toList();
    }

    private void reconsider(Waiter waiter) {
        WaitingLine line = waiter.line;
        if (line == null) {
            return;
        }
        List<Charge> charges = waiter.charges.get();
        if (waiter.priority != priorityOf(charges)) {
            line.remove(waiter);
            waiter.priority = priorityOf(charges);
            line.add(waiter);
        }
        if (!ChargeLists.any(charges, charge -> waiter.mayWaitFor(charge) && line.counter.equals(charge.counter()))) {
            leave(waiter);
            attempt(waiter, false);
        }
    }

    /** Answers every waiter as draining, and does the same for every later request that would have to wait. */
    public void drain() {
        serial.execute(() -> {
            draining = true;
            // The retries that leaving sets off run after this task, and find their waiters answered.
            for (Waiter waiter : allWaiters()) {
                leave(waiter);
                waiter.answer.complete(drained(requireNonNull(waiter.waitsFor)));
            }
        });
    }

    private static Decision drained(Charge charge) {
        return Decision.failed(Verdict.DRAINING).answering(List.of(charge));
    }

    public int waiting() {
        return waiting.get();
    }
}
