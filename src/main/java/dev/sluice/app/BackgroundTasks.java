package dev.sluice.app;

import jakarta.annotation.PreDestroy;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;

/** Runs repeated work that is too slow for an event loop or a timer, each kind on a thread of its own. */
@Singleton
public class BackgroundTasks {
    private static final Logger LOG = Logger.getLogger(BackgroundTasks.class);

    private final List<ExecutorService> threads = new CopyOnWriteArrayList<>();

    void every(long micros, String name, Runnable task) {
        ScheduledExecutorService thread = thread(name);
        threads.add(thread);
        var unused = thread.scheduleWithFixedDelay(() -> logFailure(task), micros, micros, TimeUnit.MICROSECONDS);
    }

    public static ScheduledThreadPoolExecutor thread(String name) {
        var executor = new ScheduledThreadPoolExecutor(
                1,
                work -> {
                    Thread thread = new Thread(work, name);
                    thread.setDaemon(true);
                    return thread;
                },
                new ThreadPoolExecutor.DiscardPolicy());
        executor.setRemoveOnCancelPolicy(true);
        return executor;
    }

    /** An executor would swallow the failure, and never run a repeated task again. */
    public static void logFailure(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.error("Background work failed", e);
        }
    }

    @PreDestroy
    void stop() {
        threads.forEach(ExecutorService::shutdownNow);
    }
}
