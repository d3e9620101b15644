package dev.sluice.engine.hold;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * Counts the slots that each client got from this node and still holds, so that a queue can serve the client with the
 * fewest first.
 *
 * <p>The node never hears of a permit that is settled elsewhere, so each slot is forgotten after its timeout, and the
 * oldest are forgotten when there are too many. That affects only the order of waiters, and never a limit.
 */
public final class SlotHolders {
    private static final int MAX_SLOTS = 20_000;

    private record Holder(CounterId counter, CounterKey client) {}

    private record Slot(Holder holder, long cost, long untilMicros) {}

    private final Map<Object, Slot> slots = new LinkedHashMap<>();
    private final Map<Holder, Long> counts = new HashMap<>();
    private final BiConsumer<CounterId, CounterKey> onFreed;

    /** {@code onFreed} is called with the counter and the client of each slot that is given back. */
    public SlotHolders(BiConsumer<CounterId, CounterKey> onFreed) {
        this.onFreed = onFreed;
    }

    void add(Charge receipt, long nowMicros) {
        Slot slot = new Slot(
                new Holder(receipt.counter(), receipt.sender()),
                receipt.cost(),
                nowMicros + receipt.plan().retentionMicros());
        List<Holder> forgotten = new ArrayList<>(0);
        synchronized (this) {
            if (slots.putIfAbsent(id(receipt), slot) == null) {
                count(slot, 1);
            }
            for (Iterator<Slot> oldestFirst = slots.values().iterator(); oldestFirst.hasNext(); ) {
                Slot oldest = oldestFirst.next();
                if (oldest.untilMicros() > nowMicros && slots.size() <= MAX_SLOTS) {
                    break;
                }
                oldestFirst.remove();
                count(oldest, -1);
                forgotten.add(oldest.holder());
            }
        }
        forgotten.forEach(holder -> onFreed.accept(holder.counter(), holder.client()));
    }

    void remove(Charge receipt) {
        Slot slot;
        synchronized (this) {
            slot = slots.isEmpty() ? null : slots.remove(id(receipt));
            if (slot == null) {
                return;
            }
            count(slot, -1);
        }
        onFreed.accept(slot.holder().counter(), slot.holder().client());
    }

    /** The slot of a permit comes back as another object, which has the same hold id. */
    private static Object id(Charge receipt) {
        return receipt.holdId() == 0 ? receipt : Long.valueOf(receipt.holdId());
    }

    private void count(Slot slot, int sign) {
        if (slot.cost() > 0) {
            counts.merge(slot.holder(), sign * slot.cost(), (had, more) -> had + more == 0 ? null : had + more);
        }
    }

    public synchronized long heldBy(CounterId counter, CounterKey client) {
        return counts.getOrDefault(new Holder(counter, client), 0L);
    }
}
