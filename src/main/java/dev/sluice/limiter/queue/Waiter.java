package dev.sluice.limiter.queue;

import dev.sluice.core.Clock;
import dev.sluice.decision.Decision;
import dev.sluice.rules.Claim;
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

    /** Its claims under the rules in force. */
    final Supplier<List<Claim>> claims;

    final int priority;
    final long ticket;
    final long arrivedMicros;
    final CompletableFuture<Decision> answer = new CompletableFuture<>();

    /** Where it stands, and its cost there. */
    @Nullable
    WaitingLine line;

    long cost;
    Clock.@Nullable Timer timeout;

    /** The store is being asked about it. */
    boolean asking;

    /** It cannot wait, has been displaced, or its time is up: it gets one more look, and no more waiting. */
    boolean leaving;

    Waiter(Supplier<List<Claim>> claims, int priority, long ticket, long arrivedMicros) {
        this.claims = claims;
        this.priority = priority;
        this.ticket = ticket;
        this.arrivedMicros = arrivedMicros;
    }
}
