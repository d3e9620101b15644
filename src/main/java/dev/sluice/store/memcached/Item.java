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

/** One counter during one of the {@link Rounds}: what was read, what the round's operations made of it, and how its swap went. */
final class Item {
    /** Covers Memcached's clock, which ticks once a second, and a skew between the nodes. */
    private static final long GRACE_SECONDS = 10;

    private static final int MAX_BACKFILLS = 16;

    /** Each takes 16 bytes. Beyond this many the oldest is closed, and its charge stays as it is. */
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

    /** A hot counter is usually as this node left it in the {@code previous} round, and then need not be decoded. */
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

    /** Applies a charge that was not refused, unless it is held and has arrived before. Says whether that was a change. */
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
        // Without a stamp, the swap that makes the charge may still be on its way. Any write makes that swap fail.
        changed |= chargedMicros != null || receipt.stamp() == null;
        return chargedMicros != null
                && (cost == receipt.cost()
                        || set(state.settle(
                                receipt.answered(receipt.readings(), Stamp.at(chargedMicros)), cost, nowMicros)));
    }

    /** Says whether that was a change. */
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

    /** The swap, if the round changed anything. Otherwise a new expiry, if an edit has lengthened the rule's window. */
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
