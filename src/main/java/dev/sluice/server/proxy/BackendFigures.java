package dev.sluice.server.proxy;

import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongConsumer;

/** Counts the backends' answers, for the metrics. */
public final class BackendFigures {
    /** The labels of {@link #count}. The last stands for a request that got no complete answer. */
    public static final List<String> CLASSES = List.of("1xx", "2xx", "3xx", "4xx", "5xx", "failed");

    private final List<LongAdder> counts =
            CLASSES.stream().map(label -> new LongAdder()).toList();
    private final LongAdder withoutUsage = new LongAdder();
    private volatile LongConsumer latencyNanos = nanos -> {};

    void onResponse(int status, long nanos) {
        counts.get(Math.min(status / 100, 5) - 1).increment();
        latencyNanos.accept(nanos);
    }

    void onFailure() {
        counts.get(CLASSES.size() - 1).increment();
    }

    void onNoUsage() {
        withoutUsage.increment();
    }

    /** How many successful answers of an LLM had no usage that Sluice understands. */
    public long withoutUsage() {
        return withoutUsage.sum();
    }

    public long count(String statusClass) {
        return counts.get(CLASSES.indexOf(statusClass)).sum();
    }

    /** Registers a listener for the time from each request's admission to its response headers. */
    public void onLatency(LongConsumer nanos) {
        latencyNanos = nanos;
    }
}
