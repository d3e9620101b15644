package dev.sluice.server.admin;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.rules.request.Address;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Slows down guessing: an address that sends ten wrong admin tokens in a minute must wait, whatever it sends next. */
final class WrongTokens {
    private static final ThrottledLog LOG = new ThrottledLog(WrongTokens.class);
    private static final Limit LIMIT = new Limit(10, Micros.MINUTE);
    private static final CounterSpec SPEC = new CounterSpec(
            "wrong tokens",
            Algorithm.SLIDING_WINDOW,
            List.of(LIMIT.windowMicros()),
            Long.MAX_VALUE,
            false,
            Sharing.DEFAULT);

    /** Room for about 10,000 addresses. */
    private static final long MAX_BYTES = 2 << 20;

    private final MemoryStore guesses;

    /** Counts the guesses of addresses for which there was no room. */
    private final MemoryStore overflow;

    WrongTokens(Clock clock) {
        guesses = new MemoryStore(clock, MAX_BYTES);
        overflow = new MemoryStore(clock, MAX_BYTES);
    }

    /** How long the address must wait before it may try a token, or 0. */
    long waitMicros(@Nullable Address address) {
        return Math.max(
                guesses.decide(charge(key(address)), Mode.PEEK).join().waitMicros(),
                overflow.decide(charge(CounterKey.GLOBAL), Mode.PEEK).join().waitMicros());
    }

    void add(@Nullable Address address) {
        Decision result = guesses.decide(charge(key(address)), Mode.CONSUME).join();
        if (result.failed()) {
            result = overflow.decide(charge(CounterKey.GLOBAL), Mode.CONSUME).join();
        }
        if (result.allowed() && result.receipts().get(0).readings().get(0).remaining() == 0) {
            LOG.warn(() -> address + " has sent " + LIMIT.count()
                    + " wrong admin tokens in a minute, and now gets 429 on /admin/api");
        }
    }

    void sweep() {
        guesses.sweepAll();
    }

    private static CounterKey key(@Nullable Address address) {
        return CounterKey.of(address == null ? "" : address.subscriber().toString());
    }

    private static List<Charge> charge(CounterKey key) {
        return List.of(new Charge(SPEC, key, List.of(LIMIT), 1));
    }
}
