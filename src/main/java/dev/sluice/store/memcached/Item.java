package dev.sluice.store.memcached;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Micros;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One counter during one of the {@link Rounds}: the value that was read, the changes that the round's operations made,
 * and the result of its compare-and-swap.
 */
final class Item {
    /** Added to each expiry, to allow for Memcached's one-second clock resolution and for skew between nodes. */
    private static final long GRACE_SECONDS = 10;

    private static final int MAX_BACKFILLS = 16;

    /** Each hold takes 16 bytes. Beyond this many, the oldest is closed and its charge stays unchanged. */
    private static final int MAX_HOLDS = 32_768;

    final String key;
    final CounterSpec spec;
    CounterState state;
    long nowMicros;

    /** Why the round's changes were not written, or null if they were or there were none. */
    @Nullable
    MemcachedReply rejection;

    /** Whether the stored value cannot be read. No operation may then be applied to this item. */
    boolean damaged;

    private StoredCounter stored;
    private byte[] bytes = {};
    private long cas;
    private List<Long> backfills = List.of();
    private Map<Long, Long> holds = new LinkedHashMap<>();
    private boolean changed;

    Item(String key, CounterSpec spec) {
        this.key = key;
        this.spec = spec;
        this.stored = StoredCounter.absent(spec);
        this.state = stored.state();
    }

    /**
     * Loads the value that was read. Decoding is skipped if the bytes are the same as after the {@code previous} round,
     * which is usual for a hot counter.
     */
    void load(MemcachedReply reply, @Nullable Item previous, long clockMicros) {
        if (reply.succeeded()) {
            cas = reply.cas();
            bytes = reply.value();
            boolean known = previous != null
                    && !previous.damaged
                    && previous.stored.writtenMicros() <= clockMicros
                    && Arrays.equals(previous.bytes, bytes);
            StoredCounter read =
                    previous != null && known ? previous.stored : StoredCounter.decode(bytes, spec, clockMicros);
            damaged = read == null;
            stored = requireNonNullElse(read, stored);
        }
        state = stored.state();
        backfills = stored.backfills();
        nowMicros = StoredCounter.time(stored.writtenMicros(), clockMicros);
        changed = nowMicros < stored.writtenMicros();
        holds = new LinkedHashMap<>(stored.holds());
        // A clock that has gone back must not leave a hold in the future.
        holds.replaceAll((id, micros) -> Math.min(micros, nowMicros));
        holds.values().removeIf(micros -> micros <= nowMicros - spec.holdMicros());
    }

    boolean holds(Charge charge) {
        return charge.holdId() != 0 && holds.containsKey(charge.storedId());
    }

    /** Applies an admitted charge, unless it repeats a hold that is already open. Returns whether the item changed. */
    boolean charge(Charge charge, Mode mode) {
        boolean opens = charge.holdId() != 0 && mode.charges();
        if (opens && holds.putIfAbsent(charge.storedId(), nowMicros) != null) {
            return false;
        } else if (holds.size() > MAX_HOLDS) {
            holds.remove(holds.keySet().iterator().next());
        }
        changed |= opens;
        return (state.isChangedBy(charge, mode, nowMicros) && set(state.after(charge, mode, nowMicros))) || opens;
    }

    /** See {@link Store#settle}. */
    boolean settle(Charge receipt, long cost) {
        if (receipt.holdId() == 0) {
            return set(state.settle(receipt, cost, nowMicros));
        }
        Long chargedMicros = holds.remove(receipt.storedId());
        // If the receipt has no stamp, its charge's compare-and-swap may still be in flight. Force a write, which makes
        // that one fail.
        changed |= chargedMicros != null || receipt.stamp() == null;
        return chargedMicros != null
                && (cost == receipt.cost()
                        || set(state.settle(
                                receipt.answered(receipt.readings(), Stamp.at(chargedMicros)), cost, nowMicros)));
    }

    /** Replaces the state, and returns whether it changed. */
    boolean set(CounterState next) {
        boolean differs = next != state;
        state = next;
        changed |= differs;
        return differs;
    }

    /** Notes a write-back, and says whether it is new. */
    boolean noteBackfill(long id) {
        if (backfills.contains(id)) {
            return false;
        }
        backfills = Stream.concat(Stream.of(id), backfills.stream())
                .limit(MAX_BACKFILLS)
                .toList();
        return true;
    }

    /**
     * Returns a compare-and-swap if the round changed anything, a touch if an edit has lengthened the rule's window, or
     * else null.
     */
    @Nullable
    MemcachedRequest write() {
        if (changed) {
            stored = StoredCounter.of(state, backfills, holds, spec, nowMicros);
            bytes = stored.encode();
            return MemcachedRequest.swap(key, cas, bytes, secondsUntil(stored.idleMicros()));
        }
        long idleMicros = state.idleMicros(spec);
        return cas != 0 && idleMicros > Math.max(stored.idleMicros(), nowMicros)
                ? MemcachedRequest.touch(key, secondsUntil(idleMicros))
                : null;
    }

    private long secondsUntil(long micros) {
        return Micros.ceilSeconds(micros - nowMicros) + GRACE_SECONDS;
    }

    boolean hasNoRoom() {
        return rejection != null && rejection.foundNoRoom();
    }
}
