package dev.sluice.engine.queue;

import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs tasks one at a time and in order, without a lock. The thread that finds it idle runs the first few tasks and
 * hands the rest to the clock's thread, so that other threads' tasks cannot starve an event loop.
 */
final class SerialExecutor {
    private static final ThrottledLog LOG = new ThrottledLog(SerialExecutor.class);

    private static final int TASKS_IN_A_TURN = 64;

    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicInteger pending = new AtomicInteger();

    private final Clock clock;

    SerialExecutor(Clock clock) {
        this.clock = clock;
    }

    void execute(Runnable task) {
        tasks.add(task);
        if (pending.getAndIncrement() == 0) {
            takeTurn();
        }
    }

    private void takeTurn() {
        for (int run = 0; run < TASKS_IN_A_TURN || !clock.handOver(this::takeTurn); run++) {
            try {
                tasks.remove().run();
            } catch (RuntimeException | Error e) {
                LOG.error("A queue's task failed", e);
            }
            if (pending.decrementAndGet() == 0) {
                return;
            }
        }
    }
}
