package dev.sluice.admin;

import dev.sluice.core.Clock;
import dev.sluice.limiter.Limiter;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.store.lease.Leases;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Fleet;
import org.jspecify.annotations.Nullable;

/** The running parts of this node. There are a fleet and leases only with Redis, and a file only with {@code sluice.rules}. */
public record NodeComponents(
        Limiter limiter,
        MemoryStore memory,
        @Nullable Fleet fleet,
        @Nullable Leases leases,
        @Nullable RulesFile rulesFile,
        Clock clock) {}
