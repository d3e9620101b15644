package dev.sluice;

import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Requests on several connections at once, until it is stopped or has sent its bound, and a count of each status. */
public final class Load implements AutoCloseable {
    /** The status that stands for a broken connection. */
    public static final int BROKEN = -1;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<Integer, Long> statuses = new ConcurrentHashMap<>();
    private final List<CompletableFuture<Void>> connections = new ArrayList<>();
    private volatile boolean stopped;

    private final Admissions admissions = new Admissions();

    private long pauseNanos;
    private volatile String from = "127.0.0.1";

    /** Makes the connections come from another loopback address. Call it before adding any. */
    public Load from(String address) {
        from = address;
        return this;
    }

    /** Makes each connection keep to this many sends a second, and the load note each admission. */
    public Load paced(int perSecond) {
        pauseNanos = 1_000_000_000L / perSecond;
        return this;
    }

    public Admissions admissions() {
        return admissions;
    }

    /** Adds a connection that sends this many requests, {@code depth} at a time. */
    public Load on(int port, int requests, int depth, IntFunction<String> client) {
        connections.add(CompletableFuture.runAsync(() -> send(port, requests, depth, client), threads));
        return this;
    }

    private void send(int port, int requests, int depth, IntFunction<String> client) {
        try {
            int sent = 0;
            while (sent < requests && !stopped) {
                sent = converse(port, sent, requests, depth, client);
            }
        } catch (UncheckedIOException e) {
            statuses.merge(BROKEN, 1L, Long::sum);
        }
    }

    /** Uses one connection until the server says to close it, and returns how far it got. */
    private int converse(int port, int first, int requests, int depth, IntFunction<String> client) {
        int sent = first;
        long due = System.nanoTime();
        try (Wire wire = new Wire(port, from)) {
            for (boolean open = true; open && sent < requests && !stopped; ) {
                due += pauseNanos;
                LockSupport.parkNanos(due - System.nanoTime());
                long askedMicros = System.nanoTime() / 1_000;
                int end = Math.min(sent + depth, requests);
                wire.send(IntStream.range(sent, end)
                        .mapToObj(i -> Wire.request("GET", "/data", "X-Client-Id: " + client.apply(i)))
                        .collect(Collectors.joining()));
                for (; sent < end; sent++) {
                    Wire.Answer answer = wire.read();
                    statuses.merge(answer.status(), 1L, Long::sum);
                    if (pauseNanos > 0 && answer.status() == 200) {
                        admissions.add(askedMicros, System.nanoTime() / 1_000);
                    }
                    open = !answer.headers().containsKey("connection");
                }
            }
        }
        return sent;
    }

    public long count(int status) {
        return statuses.getOrDefault(status, 0L);
    }

    /** Waits for every request to be answered. */
    public Map<Integer, Long> finish() {
        connections.forEach(CompletableFuture::join);
        threads.shutdown();
        return statuses;
    }

    public Map<Integer, Long> stop() {
        stopped = true;
        return finish();
    }

    @Override
    public void close() {
        stop();
    }
}
