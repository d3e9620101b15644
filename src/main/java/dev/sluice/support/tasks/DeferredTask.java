package dev.sluice.support.tasks;

import java.util.concurrent.Executor;

/**
 * A task that an event loop runs once at the end of its turn, however often it was asked for in that turn. Use it only on
 * that loop.
 */
public final class DeferredTask {
    private final Executor loop;
    private final Runnable once;
    private boolean due;

    public DeferredTask(Executor loop, Runnable task) {
        this.loop = loop;
        this.once = () -> {
            due = false;
            task.run();
        };
    }

    public void request() {
        if (!due) {
            due = true;
            loop.execute(once);
        }
    }
}
