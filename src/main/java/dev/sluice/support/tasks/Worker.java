package dev.sluice.support.tasks;

import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One background thread that runs delayed and repeated tasks, and logs their failures. */
public final class Worker implements Executor, AutoCloseable {
    private static final ThrottledLog LOG = new ThrottledLog(Worker.class);
    private static final long CLOSE_SECONDS = 10;

    private final ScheduledThreadPoolExecutor executor;
    private volatile @Nullable Thread thread;

    /** The thread starts with the first task. */
    public Worker(String name) {
        executor = new ScheduledThreadPoolExecutor(
                1,
                work -> {
                    Thread started = new Thread(work, name);
                    started.setDaemon(true);
                    thread = started;
                    return started;
                },
                new ThreadPoolExecutor.DiscardPolicy());
        executor.setRemoveOnCancelPolicy(true);
        executor.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    @Override
    public void execute(Runnable task) {
        var unused = after(0, task);
    }

    /** Runs the task soon. Returns false if the worker has been stopped. */
    public boolean offer(Runnable task) {
        if (executor.isShutdown()) {
            return false;
        }
        execute(task);
        return true;
    }

    public Future<?> after(long micros, Runnable task) {
        return executor.schedule(() -> run(task), micros, TimeUnit.MICROSECONDS);
    }

    public Worker every(long micros, Runnable task) {
        var unused = repeat(micros, task);
        return this;
    }

    /** The same for a task that ends before the worker does, when its future is cancelled. */
    public Future<?> repeat(long micros, Runnable task) {
        return executor.scheduleWithFixedDelay(() -> run(task), micros, micros, TimeUnit.MICROSECONDS);
    }

    /** The executor would swallow a failure, and never run a repeated task again. */
    private static void run(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            LOG.error("Background work failed", e);
        }
    }

    @Override
    public void close() {
        stop();
    }

    /** Drops the tasks that are not yet due, waits a while for the thread to end, and says whether it has. */
    public boolean stop() {
        executor.shutdown();
        Thread running = thread;
        try {
            if (running != null && running != Thread.currentThread()) {
                running.join(TimeUnit.SECONDS.toMillis(CLOSE_SECONDS));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return running == null || !running.isAlive();
    }
}
