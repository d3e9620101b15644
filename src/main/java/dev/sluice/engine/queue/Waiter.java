package dev.sluice.engine.queue;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.support.time.Clock;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A request that may wait. Only {@link Queues} touches it, in its serial tasks. */
final class Waiter {

    /** Matches the request against the rules that are in force. */
    final Supplier<List<Charge>> charges;

    final CounterKey client;
    final long ticket;
    final long arrivedMicros;
    final CompletableFuture<Decision> answer = new CompletableFuture<>();

    /** How long the caller is willing to wait. If it is 0, the rules' queues set the limit. */
    long patienceMicros;

    /** Must change only while the waiter is out of its line, because the line is sorted by it. */
    int priority;

    /** The line that the waiter is in, if any. {@code cost} is the room that it needs on that line's counter. */
    @Nullable
    WaitingLine line;

    long cost;

    @Nullable
    Charge waitsFor;

    Clock.@Nullable Timer timeout;

    /** Whether a call to the store is in flight for this waiter. */
    boolean asking;

    /** Whether its next answer is final, because it must not wait, was displaced, or has run out of time. */
    boolean leaving;

    Waiter(Supplier<List<Charge>> charges, CounterKey client, int priority, long ticket, long arrivedMicros) {
        this.client = client;
        this.charges = charges;
        this.priority = priority;
        this.ticket = ticket;
        this.arrivedMicros = arrivedMicros;
    }

    boolean mayWaitFor(Charge charge) {
        return patienceMicros > 0 ? charge.isEnforced() : charge.hasQueue();
    }

    /**
     * Returns when the waiter gives up. Unless the caller chose a wait, it waits for the shortest queue time among the
     * refusing rules, or not at all if one has no queue.
     */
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
