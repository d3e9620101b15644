package dev.sluice.store.memory;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import org.jspecify.annotations.Nullable;

/**
 * One counter's present state, ready to be saved.
 *
 * @param fromMicros its history before this time is as it was when it was last saved
 */
public record SavedCounter(CounterSpec spec, CounterKey key, CounterState state, long fromMicros) {
    /** A counter that has been removed has no state, and is saved as an empty one. */
    static SavedCounter of(CounterSpec spec, CounterKey key, @Nullable CounterState state, long fromMicros) {
        return state == null
                ? new SavedCounter(spec, key, CounterState.empty(spec.algorithm()), 0)
                : new SavedCounter(spec, key, state, fromMicros);
    }
}
