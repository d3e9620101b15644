package dev.sluice.server.proxy.io;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Runs the expensive steps of TLS handshakes off the event loops. Addresses are served round-robin, so a flood from one
 * delays another's handshake by at most one step. The cap on connection memory limits how many steps can wait.
 */
final class Handshakes implements AutoCloseable {
    private final Map<Address, Deque<Runnable>> waiting = new LinkedHashMap<>();
    private final ExecutorService threads = Executors.newFixedThreadPool(
            Math.max(1, Runtime.getRuntime().availableProcessors() / 2),
            new DefaultThreadFactory("sluice-handshakes", true));

    /** Runs the steps of one connection for this address. Those of a connection that has closed are skipped. */
    final class Steps implements Executor {
        private final Address address;
        private final Queue<Runnable> own = new ConcurrentLinkedQueue<>();

        Steps(Address client) {
            this.address = client.subscriber();
        }

        @Override
        public void execute(Runnable step) {
            own.add(step);
            synchronized (waiting) {
                waiting.computeIfAbsent(address, any -> new ArrayDeque<>()).add(this::runOwn);
            }
            threads.execute(Handshakes.this::runNext);
        }

        private void runOwn() {
            Optional.ofNullable(own.poll()).ifPresent(Runnable::run);
        }

        /** Drops the queued step, so that it no longer keeps the connection's buffers alive. */
        void cancel() {
            own.clear();
        }
    }

    private void runNext() {
        Runnable step;
        synchronized (waiting) {
            Address first = waiting.keySet().iterator().next();
            Deque<Runnable> own = requireNonNull(waiting.remove(first));
            step = own.remove();
            if (!own.isEmpty()) {
                waiting.put(first, own);
            }
        }
        step.run();
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}
