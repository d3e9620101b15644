package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterSpec;
import dev.sluice.store.redis.RenewOperation;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The shared counters, across a network. A future fails when they cannot be reached. */
public interface SharedCounters {
    /** Splits charges into the fewest parts that can each be decided atomically. */
    List<Participant> parts(List<Charge> charges);

    /** Reports on a lease and asks for more tokens. */
    CompletableFuture<RenewOperation.Grant> renew(Charge charge, RenewOperation.Report report);

    CompletableFuture<Void> reset(CounterSpec spec, String key);

    void configure(List<CounterSpec> specs);
}
