package dev.sluice.engine.queue;

import java.util.Arrays;

/**
 * Adds up the costs of one priority's waiters by round. The first waiter of every lane is served in round 0, the second
 * in round 1, and so on. This tells what is ahead of a newcomer without a look at each lane.
 */
final class Rounds {
    private long[] costs = new long[4];
    private long total;

    void add(int round, long cost) {
        if (round == costs.length) {
            costs = Arrays.copyOf(costs, 2 * round);
        }
        costs[round] += cost;
        total += cost;
    }

    /** Adds all of a lane's waiters, or with a sign of -1 takes them away. */
    void add(Lane lane, int sign) {
        int round = 0;
        for (Waiter waiter : lane.waiters) {
            add(round++, sign * waiter.cost);
        }
    }

    long costOfFirst(int rounds) {
        return Arrays.stream(costs, 0, rounds).sum();
    }

    long total() {
        return total;
    }
}
