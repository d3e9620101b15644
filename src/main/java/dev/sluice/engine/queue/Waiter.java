package dev.sluice.engine.queue;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.support.time.Clock;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A request that may wait. Only {@link Queues} touches it, in its serial tasks. */
final class Waiter {
    /** Who goes first. */
    static final Comparator<Waiter> ORDER =
            Comparator.<Waiter>comparingInt(waiter -> -waiter.priority).thenComparingLong(waiter -> waiter.ticket);

    /** Matches the request against the rules that are in force. */
    final Supplier<List<Charge>> charges;

    final long ticket;
    final long arrivedMicros;
    final CompletableFuture<Decision> answer = new CompletableFuture<>();

    /** How long its caller asked to wait. If it is 0, the rules' queues decide. */
    long patienceMicros;

    /** Changes only while the waiter is out of its line. */
    int priority;

    /** Where it stands, and its cost there. */
    @Nullable
    WaitingLine line;

    long cost;

    @Nullable
    Charge waitsFor;

    Clock.@Nullable Timer timeout;

    /** Whether the store is being asked about it. */
    boolean asking;

    /** Whether its next answer is final, because it must not wait, was displaced, or has run out of time. */
    boolean leaving;

    Waiter(Supplier<List<Charge>> charges, int priority, long ticket, long arrivedMicros) {
        this.charges = charges;
        this.priority = priority;
        this.ticket = ticket;
        this.arrivedMicros = arrivedMicros;
    }

    boolean mayWaitFor(Charge charge) {
        return patienceMicros > 0 ? charge.isEnforced() : charge.hasQueue();
    }

    /** Unless the caller chose a wait, the least patient of the refusing rules sets it. A rule without a queue has no patience. */
    long deadline(Decision refusal) {
        if (patienceMicros > 0) {
            return arrivedMicros + patienceMicros;
        }
        return arrivedMicros
                + refusal.receipts().stream()
                        .filter(receipt -> receipt.waitMicros() > 0)
                        .map(receipt -> receipt.rule().refusal().queue())
                        .mapToLong(queue -> queue == null ? 0 : queue.waitMicros())
                        .min()
                        .orElseThrow();
    }
}
