package dev.sluice.simulation;

import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;

/** A backend on a manual clock, which can work on a limited number of requests at full speed. */
final class ModelBackend {
    enum Kind {
        /** Further requests wait for a worker. */
        WORKERS,

        /** All requests share the processors, and each one too many wastes some of their time. */
        SLOWING
    }

    private record Job(double work, Runnable whenDone) {}

    private final ManualClock clock;
    private final Kind kind;
    private final Queue<Job> waiting = new ArrayDeque<>();

    /** Each of these has the value of {@code progress} at which it is done. */
    private final PriorityQueue<Job> running = new PriorityQueue<>(Comparator.comparingDouble(Job::work));

    private int capacity;
    private double progress;
    private long lastMicros;
    private Clock.Timer next = () -> {};

    /** The work that has been done so far, and the work that could have been. */
    double usefulWork;

    double possibleWork;

    ModelBackend(ManualClock clock, Kind kind, int capacity) {
        this.clock = clock;
        this.kind = kind;
        this.capacity = capacity;
        this.lastMicros = clock.nowMicros();
    }

    void submit(double workMicros, Runnable whenDone) {
        waiting.add(new Job(workMicros, whenDone));
        update();
    }

    int load() {
        return running.size() + waiting.size();
    }

    void resize(int other) {
        update();
        capacity = other;
        update();
    }

    private double speed() {
        double load = (double) running.size() / capacity;
        return kind == Kind.WORKERS || load <= 1 ? 1 : Math.max(0.5, 1 - 0.03 * (load - 1)) / load;
    }

    void update() {
        long elapsed = clock.nowMicros() - lastMicros;
        lastMicros = clock.nowMicros();
        progress += speed() * elapsed;
        usefulWork += speed() * elapsed * running.size();
        possibleWork += (double) elapsed * capacity;
        while (!running.isEmpty() && running.peek().work() <= progress + 1e-3) {
            clock.schedule(0, running.remove().whenDone());
        }
        while (!waiting.isEmpty() && (kind == Kind.SLOWING || running.size() < capacity)) {
            Job job = waiting.remove();
            running.add(new Job(progress + job.work(), job.whenDone()));
        }
        next.cancel();
        if (!running.isEmpty()) {
            next = clock.schedule((long) Math.ceil((running.peek().work() - progress) / speed()), this::update);
        }
    }
}
