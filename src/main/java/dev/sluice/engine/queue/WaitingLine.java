package dev.sluice.engine.queue;

import dev.sluice.rules.limit.CounterId;
import dev.sluice.support.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Those who wait for one counter, in order. */
final class WaitingLine {
    final CounterId counter;

    /** Wakes the first waiter. */
    Clock.@Nullable Timer alarm;

    private final TreeSet<Waiter> waiters = new TreeSet<>(Waiter.ORDER);
    private final TreeMap<Integer, Long> costByPriority = new TreeMap<>();
    private long newestTicket;

    WaitingLine(CounterId counter) {
        this.counter = counter;
    }

    void add(Waiter waiter) {
        waiters.add(waiter);
        costByPriority.merge(waiter.priority, waiter.cost, Long::sum);
        newestTicket = Math.max(newestTicket, waiter.ticket);
    }

    void remove(Waiter waiter) {
        waiters.remove(waiter);
        costByPriority.merge(waiter.priority, -waiter.cost, Long::sum);
    }

    boolean hasAnyoneBefore(Waiter waiter) {
        return waiters.lower(waiter) != null;
    }

    /** The cost of all who come before the waiter. A newcomer's needs no walk along the line. */
    long costBefore(Waiter waiter) {
        return waiter.ticket > newestTicket
                ? costByPriority.tailMap(waiter.priority).values().stream()
                        .mapToLong(Long::longValue)
                        .sum()
                : waiters.headSet(waiter).stream()
                        .mapToLong(before -> before.cost)
                        .sum();
    }

    /** The first waiter, and as many after it as this much room holds. */
    List<Waiter> front(long room) {
        List<Waiter> front = new ArrayList<>();
        for (Waiter waiter : waiters) {
            room -= waiter.cost;
            if (room < 0 && !front.isEmpty()) {
                break;
            }
            front.add(waiter);
        }
        return front;
    }

    List<Waiter> all() {
        return List.copyOf(waiters);
    }

    Waiter first() {
        return waiters.first();
    }

    /** The newest waiter of the lowest priority. */
    Waiter last() {
        return waiters.last();
    }

    int size() {
        return waiters.size();
    }
}
