package dev.sluice.engine.queue;

import dev.sluice.support.tasks.ThrottledLog;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs tasks one at a time and in order, without a thread or a lock. Whoever finds it idle runs what is there. */
final class SerialExecutor implements Executor {
    private static final ThrottledLog LOG = new ThrottledLog(SerialExecutor.class);

    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicInteger pending = new AtomicInteger();

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        if (pending.getAndIncrement() > 0) {
            return;
        }
        do {
            try {
                tasks.remove().run();
            } catch (RuntimeException | Error e) {
                LOG.error("A queue's task failed", e);
            }
        } while (pending.decrementAndGet() > 0);
    }
}
