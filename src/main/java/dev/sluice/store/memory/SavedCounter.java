package dev.sluice.store.memory;

import dev.sluice.algorithm.CounterState;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;

/**
 * One counter's present state, ready to be saved.
 *
 * @param fromMicros its history before this time is as it was when it was last saved
 */
public record SavedCounter(CounterSpec spec, CounterKey key, CounterState state, long fromMicros) {}
