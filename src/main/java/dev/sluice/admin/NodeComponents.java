package dev.sluice.admin;

import dev.sluice.core.Clock;
import dev.sluice.limiter.Limiter;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Fleet;
import org.jspecify.annotations.Nullable;

/** The running parts of this node. There is a fleet only with Redis, and a file only with {@code sluice.rules}. */
public record NodeComponents(
        Limiter limiter,
        MemoryStore memory,
        @Nullable Fleet fleet,
        @Nullable RulesFile rulesFile,
        Clock clock) {}
