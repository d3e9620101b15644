package dev.sluice.engine.queue;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.support.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The requests that are waiting for one counter, in the order in which they are served.
 *
 * <p>A higher priority always goes first. Within a priority, each client has a {@link Lane}, and the lanes take turns.
 * If the counter is one of slots, the lane whose client holds the fewest goes first, because clients whose requests
 * are slow would get most of the slots by merely taking turns.
 */
final class WaitingLine {
    private record LaneId(int priority, CounterKey client) {}

    /** A lane, and how it would stand once its waiters before {@code next} have been served. */
    private record Cursor(Lane standing, Waiter next, Lane lane) {}

    final CounterId counter;

    /** Wakes the first waiter. It is null while that waiter is being tried. */
    Clock.@Nullable Timer alarm;

    private final Map<LaneId, Lane> lanes = new HashMap<>();
    private final TreeSet<Lane> byTurn = new TreeSet<>(Lane.BY_TURN);
    private final TreeSet<Lane> bySurplus = new TreeSet<>(Lane.BY_SURPLUS);
    private final TreeMap<Integer, Rounds> rounds = new TreeMap<>();
    private final @Nullable ToLongFunction<CounterKey> slots;
    private final AtomicInteger size = new AtomicInteger();

    /** {@code slots} tells how many slots a client holds. It is null unless the counter is one of slots. */
    WaitingLine(CounterId counter, @Nullable ToLongFunction<CounterKey> slots) {
        this.counter = counter;
        this.slots = slots;
    }

    void add(Waiter waiter) {
        Lane lane = lanes.computeIfAbsent(new LaneId(waiter.priority, waiter.client), id -> newLane(waiter));
        lane.uneven |= !lane.waiters.isEmpty() && lane.waiters.first().cost != waiter.cost;
        change(lane, waiter.cost, 1, () -> lane.waiters.add(waiter));
    }

    private Lane newLane(Waiter first) {
        return new Lane(first.priority, slots == null ? 0 : slots.applyAsLong(first.client), first.ticket);
    }

    void remove(Waiter waiter) {
        Lane lane = requireNonNull(laneOf(waiter));
        change(lane, waiter.cost, -1, () -> lane.waiters.remove(waiter));
        if (lane.waiters.isEmpty()) {
            lanes.remove(new LaneId(waiter.priority, waiter.client));
        }
    }

    /** Adds or removes one waiter. The lane leaves the sorted sets meanwhile, because their order depends on it. */
    private void change(Lane lane, long cost, int sign, Runnable change) {
        Rounds costs = rounds.computeIfAbsent(lane.priority, any -> new Rounds());
        if (lane.waiters.isEmpty()) {
            byTurn.add(lane);
        } else {
            bySurplus.remove(lane);
        }
        // There is no way to predict when a slot will be released, so a line of slots has no use for costs by round.
        if (slots != null) {
            change.run();
        } else if (lane.uneven) {
            costs.add(lane, -1);
            change.run();
            costs.add(lane, 1);
        } else {
            costs.add(lane.waiters.size() + Math.min(sign, 0), sign * cost);
            change.run();
        }
        if (lane.waiters.isEmpty()) {
            byTurn.remove(lane);
        } else {
            bySurplus.add(lane);
        }
        size.addAndGet(sign);
    }

    /** Sends the lane of a waiter that has been admitted to the end of the round, unless that was its last waiter. */
    void onServed(Waiter waiter, long turn) {
        Lane lane = requireNonNull(laneOf(waiter));
        if (lane.waiters.size() > 1) {
            move(lane, slots == null ? 0 : slots.applyAsLong(waiter.client) + waiter.cost, turn);
        }
    }

    /** Moves the client's lanes forward, because it has given back a slot. */
    void onSlotFreed(CounterKey client) {
        for (int priority : rounds.keySet()) {
            Lane lane = lanes.get(new LaneId(priority, client));
            if (lane != null && slots != null) {
                move(lane, slots.applyAsLong(client), lane.turn);
            }
        }
    }

    private void move(Lane lane, long held, long turn) {
        byTurn.remove(lane);
        lane.slots = held;
        lane.turn = turn;
        byTurn.add(lane);
    }

    private @Nullable Lane laneOf(Waiter waiter) {
        return lanes.get(new LaneId(waiter.priority, waiter.client));
    }

    boolean hasAnyoneBefore(Waiter waiter) {
        Lane own = laneOf(waiter);
        return own == null
                ? Lane.BY_TURN.compare(byTurn.first(), newLane(waiter)) < 0
                : byTurn.first() != own || own.waiters.first().ticket < waiter.ticket;
    }

    /**
     * Returns the total cost of the waiters that are sure to be served before this one. Those who share its round are
     * left out if its client is waiting already, because that client's turn may come before theirs.
     */
    long costBefore(Waiter waiter) {
        if (slots != null) {
            return 0;
        }
        Lane own = laneOf(waiter);
        int fullRounds = own == null ? 1 : own.countBefore(waiter);
        Rounds equals = rounds.get(waiter.priority);
        return (equals == null ? 0 : equals.costOfFirst(fullRounds))
                + rounds.tailMap(waiter.priority, false).values().stream()
                        .mapToLong(Rounds::total)
                        .sum();
    }

    /** Returns the waiters that are next, as far as their total cost fits in this much room, and always the first one. */
    List<Waiter> front(long room) {
        List<Waiter> front = new ArrayList<>();
        PriorityQueue<Cursor> cursors = new PriorityQueue<>(Comparator.comparing(Cursor::standing, Lane.BY_TURN));
        Iterator<Lane> unseen = byTurn.iterator();
        // Each step can need at most one more of the sorted lanes, so the others are never looked at.
        for (long turn = Long.MAX_VALUE / 2; unseen.hasNext() || !cursors.isEmpty(); turn++) {
            if (unseen.hasNext()) {
                Lane lane = unseen.next();
                cursors.add(new Cursor(lane, lane.waiters.first(), lane));
            }
            Cursor best = cursors.remove();
            room -= best.next().cost;
            if (room < 0 && !front.isEmpty()) {
                break;
            }
            front.add(best.next());
            Waiter following = best.lane().waiters.higher(best.next());
            if (following != null) {
                long held = slots == null ? 0 : best.standing().slots + best.next().cost;
                cursors.add(new Cursor(new Lane(following.priority, held, turn), following, best.lane()));
            }
        }
        return front;
    }

    /** Returns the waiter that must give its place in a full line to this newcomer, or null if none must. */
    @Nullable
    Waiter displacedBy(Waiter newcomer) {
        Lane longest = bySurplus.first();
        Lane own = laneOf(newcomer);
        boolean yields = longest.priority != newcomer.priority
                ? longest.priority < newcomer.priority
                : longest.waiters.size() > (own == null ? 0 : own.waiters.size()) + 1;
        return yields ? longest.waiters.last() : null;
    }

    List<Waiter> all() {
        return byTurn.stream().flatMap(lane -> lane.waiters.stream()).toList();
    }

    Waiter first() {
        return byTurn.first().waiters.first();
    }

    /** Any thread may call this. */
    int size() {
        return size.get();
    }
}
