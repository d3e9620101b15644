package dev.sluice.node;

import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.SharedBackend;
import org.jspecify.annotations.Nullable;

/**
 * Where an {@link Engine} keeps its counters.
 *
 * @param maxBytes the budget for counters in memory
 * @param backend the shared store, if there is one
 * @param directory the state directory, if there is one. The engine closes it.
 */
public record Storage(
        long maxBytes,
        Fleet.Self self,
        @Nullable SharedBackend backend,
        @Nullable StateDirectory directory) {}
