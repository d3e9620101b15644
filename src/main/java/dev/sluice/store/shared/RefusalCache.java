package dev.sluice.store.shared;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Caches refusals for up to a second, so that a client who keeps retrying does not load the shared store.
 *
 * <p>Only the very same question is answered from here, because another cost or another rule would have another wait.
 * The table has a fixed size, and a new refusal replaces the one that ends soonest among the few in its place.
 */
final class RefusalCache {
    private static final int SIZE = 1 << 14;

    /** With only one slot for each question, half of 10,000 refused clients would keep pushing each other out. */
    private static final int WAYS = 8;

    /**
     * The store decided at some moment between the question and the answer. To be safe either way, the entry's life
     * counts from the question and its wait from the answer.
     */
    private record Entry(List<Charge> receipts, long untilMicros, long heardMicros, int revision) {}

    private final AtomicReferenceArray<@Nullable Entry> table = new AtomicReferenceArray<>(SIZE);
    /** The hash of each slot's question, which spares a search the look at the other entries. It is only a hint. */
    private final int[] hashes = new int[SIZE];

    private final AtomicIntegerArray revisions = new AtomicIntegerArray(SIZE);
    private final LongAdder hits = new LongAdder();
    private final Clock clock;

    RefusalCache(Clock clock) {
        this.clock = clock;
    }

    /** The refusal that these charges got a moment ago, with its waits brought up to date. */
    @Nullable
    Decision find(List<Charge> charges) {
        int slot = slotOf(hash(charges));
        Entry entry = slot < 0 ? null : table.get(slot);
        if (entry == null) {
            return null;
        }
        long nowMicros = clock.nowMicros();
        if (nowMicros >= entry.untilMicros()
                || entry.revision() != revision(charges)
                || !Charge.askTheSame(charges, entry.receipts())) {
            return null;
        }
        hits.increment();
        List<Charge> receipts = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            Stream<Reading> heard = entry.receipts().get(i).readings().stream();
            receipts.add(charges.get(i)
                    .answered(
                            heard.map(reading -> reading.after(nowMicros - entry.heardMicros()))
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
            int known = slotOf(hash);
            int slot = known >= 0 ? known : soonestToEnd(hash);
            hashes[slot] = hash;
            List<Charge> receipts =
                    refusal.receipts().stream().map(Charge::withoutRequest).toList();
            table.set(slot, new Entry(receipts, until, clock.nowMicros(), revision));
        };
    }

    private int slotOf(int hash) {
        int first = spread(hash) & -WAYS;
        for (int slot = first; slot < first + WAYS; slot++) {
            if (hashes[slot] == hash) {
                return slot;
            }
        }
        return -1;
    }

    private int soonestToEnd(int hash) {
        int first = spread(hash) & -WAYS;
        int soonest = first;
        for (int slot = first + 1; slot < first + WAYS; slot++) {
            soonest = endOf(slot) < endOf(soonest) ? slot : soonest;
        }
        return soonest;
    }

    private long endOf(int slot) {
        Entry entry = table.get(slot);
        return entry == null ? 0 : entry.untilMicros();
    }

    /** Voids every refusal that involved the counter, including one that is still on its way. */
    void forget(CounterSpec spec, CounterKey key) {
        revisions.incrementAndGet(spread(hash(spec, key)));
    }

    /** Frees the refusals that have ended. They would otherwise keep their rules alive long after an edit. */
    void sweep() {
        long nowMicros = clock.nowMicros();
        for (int slot = 0; slot < SIZE; slot++) {
            Entry entry = table.get(slot);
            if (entry != null && nowMicros >= entry.untilMicros()) {
                table.compareAndSet(slot, entry, null);
            }
        }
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
