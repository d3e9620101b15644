package dev.sluice.store.redis;

import dev.sluice.core.Charge;
import dev.sluice.core.Family;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The shared counters, across a network. A future fails when they cannot be reached. */
interface Counters {
    /** Splits charges into the fewest parts that can each be decided atomically. */
    List<Part> parts(List<Charge> charges);

    /** Reports on a lease and asks for more tokens. */
    CompletableFuture<Renew.Grant> renew(Charge charge, Renew.Report report);

    CompletableFuture<Void> reset(Family family, String key);

    void configure(List<Family> families);
}
