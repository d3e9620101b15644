package dev.sluice.store.shared;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.fallback.Backlog;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * Tells the shared store what it missed during an outage: the fallback's backlog, and the settlements that could not be
 * sent. It tries a few times a second for as long as there is anything to write, and works through one page at a time.
 */
final class WriteBack {
    private static final ThrottledLog LOG = new ThrottledLog(WriteBack.class);
    private static final long RETRY_MICROS = 100 * Micros.MILLI;
    private static final int PAGE = 256;

    final Settlements settlements;

    private final SharedCounters counters;
    private final Fallback fallback;

    private final Clock clock;

    /** Writes that may have run. Each is retried unchanged, and its counter gets no other write until it succeeds. */
    private final Queue<Backlog.Item> unconfirmed = new ConcurrentLinkedQueue<>();

    private final AtomicBoolean running = new AtomicBoolean();
    private final AtomicBoolean wanted = new AtomicBoolean();
    private final Deque<CounterSpec> logs = new ArrayDeque<>();
    private Iterator<CounterKey> keys = Collections.emptyIterator();

    private volatile boolean stopped;

    WriteBack(SharedCounters counters, Fallback fallback, RefusalCache refusals, Clock clock) {
        this.counters = counters;
        this.fallback = fallback;
        this.settlements = new Settlements(counters, fallback, refusals, this::wake);
        this.clock = clock;
    }

    /** Schedules a write-back unless one is running. Call it whenever there may be something to write. */
    void wake() {
        wanted.set(true);
        if (!stopped && !running.get() && running.compareAndSet(false, true)) {
            fallback.setWritingBack(true);
            clock.schedule(RETRY_MICROS, this::writePage);
        }
    }

    void stop() {
        stopped = true;
    }

    private void writePage() {
        CompletableFuture<Boolean> written = StoreUnavailableException.tolerate(Futures.start(this::nextPage));
        LOG.watch(
                written.whenComplete((reached, failure) -> onPageEnded(Boolean.TRUE.equals(reached))),
                "A backlog could not be written");
    }

    private void onPageEnded(boolean reached) {
        if (!reached) {
            wanted.set(true);
        }
        if (!logs.isEmpty() && !stopped) {
            clock.schedule(reached ? 0 : RETRY_MICROS, this::writePage);
            return;
        }
        fallback.setWritingBack(wanted.get());
        running.set(false);
        if (wanted.get()) {
            wake();
        }
    }

    /**
     * Writes one page. Settlements are sent first and separately, because one that times out behind a large write
     * cannot be retried. Retries fill at most half of the page, so that a server that is still down does not delay
     * those that have recovered.
     */
    private CompletableFuture<Void> nextPage() {
        if (logs.isEmpty()) {
            wanted.set(false);
            logs.addAll(fallback.backlog.logs());
            keys = logs.isEmpty() ? keys : fallback.backlog.keys(logs.getFirst());
        }
        return settlements.retry(PAGE).thenCompose(settled -> {
            List<Backlog.Item> repeats = Stream.generate(unconfirmed::poll)
                    .limit(PAGE / 2)
                    .takeWhile(Objects::nonNull)
                    .toList();
            List<Backlog.Item> fresh = nextWrites(PAGE - repeats.size());
            // Another pass finds what was added meanwhile, and ends the work if there is nothing.
            wanted.compareAndSet(false, repeats.size() + fresh.size() > 0);
            return Futures.all(Stream.concat(
                    repeats.stream().map(write -> send(write, true)),
                    fresh.stream().map(write -> send(write, false))));
        });
    }

    private List<Backlog.Item> nextWrites(int most) {
        List<Backlog.Item> page = new ArrayList<>();
        while (page.size() < most && !logs.isEmpty()) {
            if (keys.hasNext()) {
                Backlog.Item item = fallback.backlog.take(logs.getFirst(), keys.next());
                if (item != null) {
                    page.add(item);
                }
            } else {
                logs.removeFirst();
                keys = logs.isEmpty() ? keys : fallback.backlog.keys(logs.getFirst());
            }
        }
        return page;
    }

    /**
     * Sends one write. The charges of a damaged counter are dropped, because they would be retried for ever. They still
     * count in this node's estimate.
     */
    private CompletableFuture<Void> send(Backlog.Item item, boolean repeat) {
        long nowMicros = clock.nowMicros();
        CompletableFuture<Void> written = Futures.start(
                        () -> counters.backfill(item.charge(), item.ages(nowMicros), item.id()))
                .thenAccept(storeMicros -> {
                    settlements.setStoreAhead(storeMicros - nowMicros);
                    fallback.extendRecovery(item.charge());
                });
        return DamagedCounterException.skip(written).whenComplete((done, failure) -> {
            if (failure == null) {
                fallback.backlog.remove(item);
            } else if (repeat || !StoreUnavailableException.leftUnsent(failure)) {
                unconfirmed.add(item);
            } else {
                fallback.backlog.putBack(item);
            }
        });
    }
}
