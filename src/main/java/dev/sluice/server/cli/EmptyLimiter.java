package dev.sluice.server.cli;

import dev.sluice.engine.Limiter;
import dev.sluice.rules.RuleSet;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.io.Heap;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.time.Instant;

/** Creates a limiter with empty counters and a clock frozen at the current time. */
final class EmptyLimiter {
    private EmptyLimiter() {}

    static Clock clock() {
        return new ManualClock(Micros.of(Instant.now()));
    }

    static Limiter of(RuleSet rules) {
        Clock clock = clock();
        return new Limiter(
                rules, new MemoryStore(clock, Heap.usableBytes() / 2), clock, new Limiter.Options(null, 0, 0));
    }
}
