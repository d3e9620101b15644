package dev.sluice.store.memcached;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.shared.DamagedCounterException;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs one server's operations in rounds. A round reads the counters of all the waiting operations, applies the operations
 * in order, and writes each changed counter with one compare-and-swap. So a hot counter costs a node one swap a round,
 * however many requests wait for it. Operations whose swap lost go first in the next round.
 *
 * <p>One round is under way at a time. Everything but {@link #submit} runs on the server's loop.
 */
final class Rounds {
    private static final ThrottledLog LOG = new ThrottledLog(Rounds.class);
    private static final int MAX_OPERATIONS = 512;
    private static final int MAX_WAITING = 32_768;

    /**
     * An operation whose compare-and-swap keeps failing for this many timeouts gives up. It then follows its rule's
     * {@code on-store-failure}.
     */
    private static final int PATIENCE_TIMEOUTS = 4;

    private final MemcachedServer server;
    private final Clock clock;
    private final Queue<ItemOperation<?>> waiting = new ConcurrentLinkedQueue<>();
    private final AtomicInteger waitingCount = new AtomicInteger();
    private final AtomicBoolean running = new AtomicBoolean();
    private List<ItemOperation<?>> losers = new ArrayList<>();
    private Map<String, Item> previous = Map.of();

    Rounds(MemcachedServer server, Clock clock) {
        this.server = server;
        this.clock = clock;
    }

    <T> CompletableFuture<T> submit(ItemOperation<T> operation) {
        if (!server.isUp() || waitingCount.get() >= MAX_WAITING) {
            return failedFuture(new StoreUnavailableException());
        }
        waitingCount.incrementAndGet();
        waiting.add(operation);
        wake();
        return operation.result;
    }

    private void wake() {
        if (!running.get() && running.compareAndSet(false, true)) {
            server.loop.execute(this::run);
        }
    }

    private void run() {
        List<ItemOperation<?>> operations = losers;
        losers = new ArrayList<>();
        for (ItemOperation<?> next; operations.size() < MAX_OPERATIONS && (next = waiting.poll()) != null; ) {
            waitingCount.decrementAndGet();
            operations.add(next);
        }
        long began = System.nanoTime();
        Round round = new Round(operations);
        var unused = Futures.start(round::read)
                .thenCompose(read -> round.write())
                .thenRun(() -> {
                    server.health.answered(System.nanoTime() - began);
                    round.conclude();
                })
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        round.fail(Futures.cause(failure));
                    }
                    boolean more = !losers.isEmpty();
                    running.set(false);
                    if (more || !waiting.isEmpty()) {
                        wake();
                    }
                });
    }

    private final class Round {
        private final List<ItemOperation<?>> operations;
        private final Map<String, Item> items = new HashMap<>();

        private boolean writing;

        Round(List<ItemOperation<?>> operations) {
            this.operations = operations;
        }

        CompletableFuture<Void> read() {
            for (ItemOperation<?> operation : operations) {
                for (int i = 0; i < operation.items.length; i++) {
                    CounterSpec spec = operation.charges.get(i).spec();
                    operation.items[i] = items.computeIfAbsent(operation.keys.get(i), key -> new Item(key, spec));
                }
            }
            return Futures.all(items.values().stream()
                    .map(item -> server.send(MemcachedRequest.get(item.key))
                            .thenAccept(reply -> item.load(reply, previous.get(item.key), clock.wallMicros()))));
        }

        private static boolean giveUpIfDamaged(ItemOperation<?> operation) {
            for (Item item : operation.items) {
                if (item.damaged) {
                    operation.giveUp(DamagedCounterException.of("Memcached", item.key, operation.items.length));
                    return true;
                }
            }
            return false;
        }

        CompletableFuture<Void> write() {
            operations.removeIf(Round::giveUpIfDamaged);
            operations.forEach(ItemOperation::apply);
            writing = true;
            return Futures.all(items.values().stream().map(item -> {
                MemcachedRequest request = item.write();
                return request == null
                        ? completedFuture(null)
                        : server.send(request).thenAccept(reply -> item.rejection = reply.succeeded() ? null : reply);
            }));
        }

        void conclude() {
            previous = items;
            long oldest = System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(PATIENCE_TIMEOUTS * server.timeoutMillis);
            for (ItemOperation<?> operation : operations) {
                if (operation.conclude()) {
                    continue;
                }
                if (operation.submittedNanos - oldest > 0) {
                    losers.add(operation);
                } else {
                    LOG.warn(() -> "Other nodes keep changing a counter in Memcached first,"
                            + " so a request followed its on-store-failure");
                    operation.giveUp(new StoreUnavailableException());
                }
            }
        }

        /** Fails the round's operations. In an outage, what they wrote in earlier rounds stays, but slots are released later. */
        void fail(Throwable failure) {
            losers.clear();
            if (StoreUnavailableException.isCauseOf(failure)) {
                var outage = new StoreUnavailableException(String.valueOf(failure.getMessage()), writing);
                operations.forEach(operation -> operation.giveUp(outage));
            } else {
                operations.forEach(operation -> operation.result.completeExceptionally(failure));
            }
        }
    }
}
