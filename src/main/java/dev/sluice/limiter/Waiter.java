package dev.sluice.limiter;

import dev.sluice.core.Clock;
import dev.sluice.rules.Request;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A request that may wait. Only {@link Queues} touches it, in its serial tasks. */
final class Waiter {
    /** Who goes first. */
    static final Comparator<Waiter> ORDER =
            Comparator.<Waiter>comparingInt(waiter -> -waiter.priority).thenComparingLong(waiter -> waiter.ticket);

    final Request request;
    final int priority;
    final long ticket;
    final long arrivedMicros;
    final CompletableFuture<Decision> answer = new CompletableFuture<>();

    /** Where it stands, and its cost there. */
    @Nullable
    Line line;

    long cost;
    Clock.@Nullable Timer timeout;

    /** The store is being asked about it. */
    boolean asking;

    /** It has been displaced, or its time is up: it gets one more look, and no more waiting. */
    boolean leaving;

    Waiter(Request request, int priority, long ticket, long arrivedMicros) {
        this.request = request;
        this.priority = priority;
        this.ticket = ticket;
        this.arrivedMicros = arrivedMicros;
    }
}
