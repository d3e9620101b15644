package dev.sluice.support.tasks;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs slow tasks on an executor, and lets their origins take turns. A flood from one address then delays another
 * address by one task, and when the queue is full it is the longest line that loses a task.
 */
public final class FairQueue {
    private static final int MAX_TASKS = 1_024;

    private record Task(Runnable run, Runnable drop) {}

    private final Map<Object, Deque<Task>> lines = new LinkedHashMap<>();
    private final Executor thread;
    private final int maxTasks;
    private int size;

    public FairQueue(Executor thread) {
        this(thread, MAX_TASKS);
    }

    public FairQueue(Executor thread, int maxTasks) {
        this.thread = thread;
        this.maxTasks = maxTasks;
    }

    /** Exactly one of {@code run} and {@code drop} is called. */
    public void add(Object origin, Runnable run, Runnable drop) {
        Task dropped = offer(origin, new Task(run, drop));
        if (dropped == null) {
            thread.execute(() -> next().run().run());
        } else {
            dropped.drop().run();
        }
    }

    private synchronized @Nullable Task offer(Object origin, Task task) {
        lines.computeIfAbsent(origin, key -> new ArrayDeque<>(2)).add(task);
        if (size < maxTasks) {
            size++;
            return null;
        }
        Map.Entry<Object, Deque<Task>> longest = Collections.max(
                lines.entrySet(),
                Comparator.comparingInt(line -> line.getValue().size()));
        Task dropped = longest.getValue().removeLast();
        if (longest.getValue().isEmpty()) {
            lines.remove(longest.getKey());
        }
        return dropped;
    }

    private synchronized Task next() {
        Object origin = lines.keySet().iterator().next();
        Deque<Task> line = requireNonNull(lines.remove(origin));
        Task task = line.removeFirst();
        if (!line.isEmpty()) {
            lines.put(origin, line);
        }
        size--;
        return task;
    }
}
