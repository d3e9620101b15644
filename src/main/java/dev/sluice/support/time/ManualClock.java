package dev.sluice.support.time;

import java.util.Comparator;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A clock that stands still until it is moved, and runs its timers on the thread that moves it. */
public class ManualClock implements Clock {
    private record Task(long dueMicros, long order, Runnable action) {}

    private final TreeSet<Task> tasks =
            new TreeSet<>(Comparator.comparingLong(Task::dueMicros).thenComparingLong(Task::order));
    private volatile long nowMicros;
    private long scheduled;

    public ManualClock(long startMicros) {
        nowMicros = startMicros;
    }

    @Override
    public long nowMicros() {
        return nowMicros;
    }

    @Override
    public synchronized Timer schedule(long delayMicros, Runnable action) {
        Task task = new Task(nowMicros + delayMicros, scheduled++, action);
        tasks.add(task);
        return () -> cancel(task);
    }

    /** Moves forward to the instant, stopping at each timer on the way. */
    public void advanceTo(long micros) {
        for (Task task; (task = nextDue(micros)) != null; ) {
            task.action().run();
        }
    }

    public void advance(long micros) {
        advanceTo(nowMicros + micros);
    }

    private synchronized void cancel(Task task) {
        tasks.remove(task);
    }

    private synchronized @Nullable Task nextDue(long micros) {
        Task task = !tasks.isEmpty() && tasks.first().dueMicros() <= micros ? tasks.pollFirst() : null;
        nowMicros = Math.max(nowMicros, task == null ? micros : task.dueMicros());
        return task;
    }
}
