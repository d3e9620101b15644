package dev.sluice.support.tasks;

import java.util.concurrent.Executor;

/**
 * The event loop that the present thread runs. A shared store has one loop for each server, so it leaves as much of each
 * answer as it can to the loop that asked.
 */
public final class CurrentLoop {
    private static final ThreadLocal<Executor> LOOP = ThreadLocal.withInitial(() -> Runnable::run);

    private CurrentLoop() {}

    public static void register(Executor loop) {
        loop.execute(() -> LOOP.set(loop));
    }

    /** On a thread that is no registered loop, the result runs each task at once. */
    public static Executor get() {
        return LOOP.get();
    }
}
