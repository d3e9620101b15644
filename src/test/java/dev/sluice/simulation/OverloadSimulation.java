package dev.sluice.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.hold.Hold;
import dev.sluice.rules.Response;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Runs real limiters with {@code --limit auto} between seeded clients and a {@link ModelBackend}. */
final class OverloadSimulation {
    enum Lengths {
        SHORT(5, 5),
        EVEN(50, 50),
        LONG(2_000, 2_000),

        /** Every factor of length between the two bounds is as likely as any other. */
        MIXED(5, 2_000);

        final double least;
        final double most;

        Lengths(double leastMillis, double mostMillis) {
            least = leastMillis * Micros.MILLI;
            most = mostMillis * Micros.MILLI;
        }

        double median() {
            return Math.sqrt(least * most);
        }

        double mean() {
            return least == most ? least : (most - least) / Math.log(most / least);
        }
    }

    /** What became of the polite requests that arrived during a measurement. */
    record Result(double utilization, double served, double slowdown, double delayed) {}

    final ManualClock clock;
    final ModelBackend backend;
    final List<Limiter> nodes;

    /** These are requests in each microsecond. */
    double politeRate;

    double greedyRate;

    /** How many times as long as at first each request takes. */
    double slowness = 1;

    private final Lengths lengths;
    private final SplittableRandom random;
    private final List<Long> latencies = new ArrayList<>();
    private long answers;
    private boolean measuring;
    private int sent;
    private int delayed;
    private int open;

    OverloadSimulation(long seed, ModelBackend.Kind kind, Lengths lengths, int capacity, int nodeCount) {
        this.random = new SplittableRandom(seed);
        this.clock = new ManualClock(Charges.START + random.nextLong(Micros.HOUR));
        this.backend = new ModelBackend(clock, kind, capacity);
        this.lengths = lengths;
        RuleSet rules = CodeRule.ofService(List.of("auto"), List.of());
        this.nodes = Stream.generate(() -> new Limiter(
                        rules, new MemoryStore(clock, 1 << 20), clock, new Limiter.Options(null, 0, 10_000)))
                .limit(nodeCount)
                .toList();
        this.politeRate = capacity / lengths.mean() / 3;
        clock.schedule(0, this::arrive);
    }

    private void arrive() {
        assertThat(backend.load()).as("requests at the backend").isLessThan(10_000);
        double rate = politeRate + greedyRate;
        clock.schedule((long) (random.nextExponential() / rate), this::arrive);
        send(random.nextDouble(rate) < politeRate ? 1 + random.nextInt(29) : 0, () -> {});
    }

    /** Has the greedy client keep this many requests open. */
    void connect(int connections) {
        for (int i = 0; i < connections; i++) {
            send(0, () -> clock.schedule(100, () -> connect(1)));
        }
    }

    /** Has the greedy client open this many connections over a span of time. Each pauses that long between requests. */
    void connectSlowly(int connections, long spanMicros) {
        for (int i = 0; i < connections; i++) {
            clock.schedule(random.nextLong(spanMicros), () -> sendAndPause(spanMicros));
        }
    }

    private void sendAndPause(long micros) {
        clock.schedule(micros, () -> send(0, () -> sendAndPause(micros)));
    }

    private void send(int client, Runnable afterwards) {
        Limiter node = nodes.get(random.nextInt(nodes.size()));
        double length = slowness * lengths.least * Math.pow(lengths.most / lengths.least, random.nextDouble());
        // Even requests differ by a tenth too, as they do on any real machine.
        double work = length * random.nextDouble(0.9, 1.1);
        long arrived = clock.nowMicros();
        int counts = measuring && client > 0 ? 1 : 0;
        sent += counts;
        open += counts;
        var unused = node.decide(new Request().from(new Address(client, 0)), Asking.IN_TURN)
                .thenAccept(decision -> {
                    delayed += clock.nowMicros() > arrived ? counts : 0;
                    if (!decision.allowed()) {
                        open -= counts;
                        afterwards.run();
                        return;
                    }

                    Hold hold = node.holds().open(decision);
                    backend.submit(work, () -> {
                        answers++;
                        open -= counts;
                        if (counts > 0) {
                            latencies.add(clock.nowMicros() - arrived);
                        }
                        hold.report(Response.of(200), null).join();
                        afterwards.run();
                    });
                });
    }

    void settle() {
        runAtLeast(30 * Micros.SECOND, 3_000);
    }

    void runAtLeast(long micros, int moreAnswers) {
        long until = answers + moreAnswers;
        run(micros);
        for (int step = 0; answers < until; step++) {
            assertThat(step).as("the backend has stopped answering").isLessThan(30_000);
            run(100 * Micros.MILLI);
        }
    }

    void run(long micros) {
        clock.advance(micros);
    }

    Result measure(Runnable period) {
        backend.update();
        double useful = backend.usefulWork;
        double possible = backend.possibleWork;
        measuring = true;
        period.run();
        measuring = false;
        backend.update();
        double utilization = (backend.usefulWork - useful) / (backend.possibleWork - possible);
        for (int second = 0; open > 0 && second < 60; second++) {
            run(Micros.SECOND);
        }
        Collections.sort(latencies);
        double median = latencies.isEmpty() ? Double.POSITIVE_INFINITY : latencies.get(latencies.size() / 2);
        return new Result(
                utilization, (double) latencies.size() / sent, median / lengths.median(), (double) delayed / sent);
    }
}
