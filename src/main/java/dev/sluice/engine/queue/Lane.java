package dev.sluice.engine.queue;

import java.util.Comparator;
import java.util.TreeSet;

/** One client's waiters of one priority in one line, in the order of their arrival. */
final class Lane {
    /** Orders lanes by who is served next. */
    static final Comparator<Lane> BY_TURN = (one, other) -> one.priority != other.priority
            ? Integer.compare(other.priority, one.priority)
            : one.slots != other.slots ? Long.compare(one.slots, other.slots) : Long.compare(one.turn, other.turn);

    /** Orders lanes by who loses a waiter next: the lowest priority, then the most waiters, then the newest one. */
    static final Comparator<Lane> BY_SURPLUS = (one, other) -> one.priority != other.priority
            ? Integer.compare(one.priority, other.priority)
            : one.waiters.size() != other.waiters.size()
                    ? Integer.compare(other.waiters.size(), one.waiters.size())
                    : Long.compare(other.waiters.last().ticket, one.waiters.last().ticket);

    final TreeSet<Waiter> waiters = new TreeSet<>(Comparator.comparingLong(waiter -> waiter.ticket));
    final int priority;

    /** How many of the counter's slots the client holds. It is 0 unless the rule is an in-flight rule. */
    long slots;

    /** The lane's place in the round. No two lanes have the same one. */
    long turn;

    /** Whether the lane has ever had waiters of different costs. */
    boolean uneven;

    Lane(int priority, long slots, long turn) {
        this.priority = priority;
        this.slots = slots;
        this.turn = turn;
    }

    /** Counts the waiters that came before this one. That takes no search for a newcomer, which is the usual case. */
    int countBefore(Waiter waiter) {
        return (waiter.ticket > waiters.last().ticket ? waiters : waiters.headSet(waiter)).size();
    }
}
