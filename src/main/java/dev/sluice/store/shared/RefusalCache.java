package dev.sluice.store.shared;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Caches refusals for up to a second, so that a client who keeps retrying does not load the shared store.
 *
 * <p>Only identical charges get a cache hit, because a different cost or rule would have a different wait. While the cache
 * is full, further refusals are left out of it.
 */
final class RefusalCache {
    private static final int SIZE = 1 << 14;

    /**
     * A cached refusal. The store decided at some moment between the call and the reply, so to be safe the expiry is
     * measured from the call and the wait from the reply.
     */
    private record Refusal(List<Charge> receipts, long untilMicros, long heardMicros, int revision) {}

    private final Map<Integer, Refusal> byHash = new ConcurrentHashMap<>();

    private final AtomicIntegerArray revisions = new AtomicIntegerArray(SIZE);
    private final LongAdder hits = new LongAdder();
    private final Clock clock;

    RefusalCache(Clock clock) {
        this.clock = clock;
    }

    /** Returns the cached refusal of these charges, with its waits brought up to date, or null if there is none. */
    @Nullable
    Decision find(List<Charge> charges) {
        Refusal cached = byHash.get(hash(charges));
        if (cached == null) {
            return null;
        }
        long nowMicros = clock.nowMicros();
        if (nowMicros >= cached.untilMicros()
                || cached.revision() != revision(charges)
                || !ChargeLists.askTheSame(charges, cached.receipts())) {
            return null;
        }
        hits.increment();
        List<Charge> receipts = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            Stream<Reading> heard = cached.receipts().get(i).readings().stream();
            receipts.add(charges.get(i)
                    .answered(
                            heard.map(reading -> reading.after(nowMicros - cached.heardMicros()))
                                    .toList(),
                            null));
        }
        return new Decision(Verdict.REFUSED, receipts);
    }

    /** Call this before asking the store, and give the store's refusal to the consumer that it returns. */
    Consumer<Decision> prepare(List<Charge> charges) {
        long askedMicros = clock.nowMicros();
        int revision = revision(charges);
        return refusal -> {
            long until = askedMicros + Math.min(refusal.waitMicros(), Micros.SECOND);
            int hash = hash(charges);
            if (byHash.size() < SIZE || byHash.containsKey(hash)) {
                List<Charge> receipts =
                        refusal.receipts().stream().map(Charge::withoutRequest).toList();
                byHash.put(hash, new Refusal(receipts, until, clock.nowMicros(), revision));
            }
        };
    }

    /** Invalidates every refusal that involves the counter, including one whose call is still in flight. */
    void forget(CounterSpec spec, CounterKey key) {
        revisions.incrementAndGet(spread(hash(spec, key)));
    }

    /** Removes expired refusals, which take the room of others and keep old rules in memory after an edit. */
    void sweep() {
        long nowMicros = clock.nowMicros();
        byHash.values().removeIf(cached -> nowMicros >= cached.untilMicros());
    }

    long hits() {
        return hits.sum();
    }

    private int revision(List<Charge> charges) {
        int sum = 0;
        for (Charge charge : charges) {
            sum += revisions.get(spread(hash(charge.spec(), charge.key())));
        }
        return sum;
    }

    private static int hash(List<Charge> charges) {
        int hash = 0;
        for (Charge charge : charges) {
            hash = 31 * (31 * hash + hash(charge.spec(), charge.key())) + (int) charge.required();
        }
        return hash;
    }

    private static int hash(CounterSpec spec, CounterKey key) {
        return 31 * spec.id().hashCode() + key.hashCode();
    }

    private static int spread(int hash) {
        return ((hash * 0x9e3779b9) >>> 16) & (SIZE - 1);
    }
}
