package dev.sluice.app;

import dev.sluice.core.Clock;
import dev.sluice.core.SystemClock;
import dev.sluice.util.Worker;
import io.quarkus.arc.DefaultBean;
import jakarta.annotation.PreDestroy;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;

/** Runs the repeated work that is too slow for an event loop, each kind on a thread of its own, and owns the clock. */
@Singleton
class BackgroundTasks {
    private final List<Worker> workers = new CopyOnWriteArrayList<>();
    private final SystemClock clock = new SystemClock();

    void every(long micros, String name, Runnable task) {
        workers.add(new Worker(name).every(micros, task));
    }

    Executor thread(String name) {
        Worker worker = new Worker(name);
        workers.add(worker);
        return task -> {
            var unused = worker.after(0, task);
        };
    }

    @Produces
    @Singleton
    @DefaultBean
    Clock clock() {
        return clock;
    }

    @PreDestroy
    void stop() {
        workers.forEach(Worker::close);
        clock.close();
    }
}
