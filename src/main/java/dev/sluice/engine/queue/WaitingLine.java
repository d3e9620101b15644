package dev.sluice.engine.queue;

import dev.sluice.rules.limit.CounterId;
import dev.sluice.support.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The requests that are waiting for one counter, in the order in which they are served. */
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

    /** Returns the total cost of the waiters ahead. For a new arrival, totals by priority avoid a scan of the line. */
    long costBefore(Waiter waiter) {
        return waiter.ticket > newestTicket
                ? costByPriority.tailMap(waiter.priority).values().stream()
                        .mapToLong(Long::longValue)
                        .sum()
                : waiters.headSet(waiter).stream()
                        .mapToLong(before -> before.cost)
                        .sum();
    }

    /** Returns the waiters at the front whose total cost fits in this much room, and always the first one. */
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
