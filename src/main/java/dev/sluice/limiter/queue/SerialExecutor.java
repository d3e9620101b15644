package dev.sluice.limiter.queue;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs tasks one at a time, in order, without a thread or a lock: whoever finds it idle runs what is there. */
final class SerialExecutor {
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicInteger pending = new AtomicInteger();

    void run(Runnable task) {
        tasks.add(task);
        if (pending.getAndIncrement() > 0) {
            return;
        }
        RuntimeException failure = null;
        do {
            try {
                tasks.remove().run();
            } catch (RuntimeException e) {
                failure = e;
            }
        } while (pending.decrementAndGet() > 0);
        if (failure != null) {
            throw failure;
        }
    }
}
