package dev.sluice.support.tasks;

import java.net.http.HttpClient;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * The threads that an HTTP client and some callbacks run on. They form a group, because on Java 17 interrupting its
 * thread is the only way to stop an {@code HttpClient}.
 */
public final class Threads implements Executor {
    private static final long CLOSE_MILLIS = 5_000;

    private final ThreadGroup group = new ThreadGroup("sluice");
    private final ExecutorService pool = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(group, work, "sluice-callbacks");
        thread.setDaemon(true);
        return thread;
    });

    /** A task that comes during closing runs on the caller's thread, so that no future is left unanswered. */
    @Override
    public void execute(Runnable task) {
        try {
            pool.execute(task);
        } catch (RejectedExecutionException closed) {
            task.run();
        }
    }

    /** The client's own thread joins the group of the thread that builds it. */
    public HttpClient httpClient(HttpClient.Builder settings) {
        return CompletableFuture.supplyAsync(settings.executor(this)::build, this)
                .join();
    }

    public void close() {
        pool.shutdown();
        try {
            if (Thread.currentThread().getThreadGroup() != group) {
                var unused = pool.awaitTermination(CLOSE_MILLIS, TimeUnit.MILLISECONDS);
            }
            Thread[] threads = new Thread[group.activeCount() + 1];
            for (Thread thread : Arrays.copyOf(threads, group.enumerate(threads))) {
                // The group also has any thread that the user's callbacks have started.
                if (thread != Thread.currentThread() && thread.getName().matches("HttpClient-.*|sluice-callbacks")) {
                    thread.interrupt();
                    thread.join(CLOSE_MILLIS);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
