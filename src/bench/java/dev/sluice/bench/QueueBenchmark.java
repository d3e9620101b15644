package dev.sluice.bench;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.hold.Hold;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** One turn of a fair queue: a slot is given back, the next waiter gets it, and its last holder joins the queue. */
@State(Scope.Thread)
public class QueueBenchmark {
    @Param({"10", "10000"})
    public int clients;

    private final ManualClock clock = new ManualClock(0);
    private Limiter limiter;
    private Hold hold;
    private Request holder;

    @Setup
    public void fill() {
        limiter = new Limiter(
                RuleSetReader.parse(
                        "rules: [{name: a, per: global, algorithm: in-flight, limits: 1, queue: {wait: 1h, size: 20000}}]"),
                new MemoryStore(clock, 1 << 24),
                clock,
                new Limiter.Options(null, 0, 20_000));
        for (int i = 0; i <= clients; i++) {
            ask(new Request().set(Request.CLIENT, "client " + i));
        }
    }

    private void ask(Request request) {
        var unused = limiter.decide(request, Asking.IN_TURN).thenAccept(decision -> {
            hold = limiter.holds().open(decision);
            holder = request;
        });
    }

    @Benchmark
    public void turn() {
        Request last = holder;
        clock.advance(1);
        hold.release().join();
        ask(last);
        if (limiter.waiting() != clients) {
            throw new IllegalStateException("The slot did not go to a waiter");
        }
    }
}
