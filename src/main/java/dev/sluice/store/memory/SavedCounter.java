package dev.sluice.store.memory;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;

/**
 * One counter's present state, ready to be saved.
 *
 * @param fromMicros its history before this time is as it was when it was last saved
 */
public record SavedCounter(CounterSpec spec, CounterKey key, CounterState state, long fromMicros) {}
