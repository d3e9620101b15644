package dev.sluice.core;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Keeps counters and decides on them. No method blocks. */
public interface Store {
    /**
     * Decides all the charges together, all or nothing, and leaves its readings in each. No two charges may name the
     * same counter. A store that needs no network returns a future that is already complete.
     */
    CompletableFuture<Verdict> decide(List<Charge> charges, Mode mode);

    /** Forgets one counter's history. */
    CompletableFuture<Void> reset(CounterSpec spec, String key);

    /** Announces the rules in force, so that idle counters are kept for as long as those rules need them. */
    void configure(List<CounterSpec> specs);
}
