package dev.sluice.store.shared;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.CounterId;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Micros;
import dev.sluice.core.Reading;
import dev.sluice.core.Receipt;
import dev.sluice.store.fallback.Backlog;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.util.Futures;
import dev.sluice.util.ThrottledLog;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Tells the shared store what it missed during an outage: the fallback's backlog, and the settlements that could not be
 * sent. It tries a few times a second for as long as there is anything to write, and works through one page at a time.
 */
final class WriteBack {
    private static final ThrottledLog LOG = new ThrottledLog(WriteBack.class);
    private static final long RETRY_MICROS = 100 * Micros.MILLI;
    private static final int PAGE = 256;

    /** A settlement beyond these is dropped, which leaves its charge as it was. */
    private static final int MAX_SETTLEMENTS = 10_000;

    /** A written-back charge is looked for this far either side of its time, to allow for the delay of the call. */
    private static final long SLACK_MICROS = Micros.SECOND;

    private record Write(Backlog.Item item, long id) {}

    private record Settlement(Receipt receipt, long cost) {}

    private final SharedCounters counters;
    private final Fallback fallback;
    private final RefusalCache refusals;
    private final Clock clock;

    /** Writes that may have run. Each is repeated as it was, and its counter gets no other write until then. */
    private final Queue<Write> unconfirmed = new ConcurrentLinkedQueue<>();

    private final Queue<Settlement> settlements = new LinkedBlockingQueue<>(MAX_SETTLEMENTS);
    private final AtomicBoolean running = new AtomicBoolean();
    private final AtomicBoolean wanted = new AtomicBoolean();
    private final Deque<CounterSpec> logs = new ArrayDeque<>();
    private Iterator<CounterKey> keys = Collections.emptyIterator();
    private volatile long storeAheadMicros;
    private volatile boolean stopped;

    WriteBack(SharedCounters counters, Fallback fallback, RefusalCache refusals, Clock clock) {
        this.counters = counters;
        this.fallback = fallback;
        this.refusals = refusals;
        this.clock = clock;
    }

    /** There may be something to write. */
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

    /** Corrects a charge in the store, now or else once the store is back. */
    CompletableFuture<Boolean> settle(Receipt receipt, long cost) {
        CompletableFuture<Boolean> settled = counters.settle(inStoreTime(receipt), cost)
                .whenComplete((changed, failure) -> {
                    refusals.forget(receipt.charge().spec(), receipt.charge().key());
                    if (StoreUnavailableException.leftUnsent(failure)) {
                        if (!settlements.offer(new Settlement(receipt, cost))) {
                            LOG.warn(
                                    () ->
                                            "Too many settlements are waiting for the store, so some charges will stay as they are");
                        }
                        wake();
                    }
                });
        return StoreUnavailableException.orElse(settled, false);
    }

    private Receipt inStoreTime(Receipt receipt) {
        Receipt.Stamp stamp = requireNonNull(receipt.stamp());
        if (!stamp.local()) {
            return receipt;
        }
        long ahead = storeAheadMicros;
        Receipt.Stamp around = new Receipt.Stamp(
                stamp.fromMicros() + ahead - SLACK_MICROS, stamp.untilMicros() + ahead + SLACK_MICROS, false);
        // The readings were of this node's share, so all that is known of each limit is that this charge was in it.
        Charge charge = receipt.charge();
        return new Receipt(
                charge,
                charge.limits().stream()
                        .map(limit -> new Reading(limit, limit.burst() - charge.cost(), 0, 0))
                        .toList(),
                around);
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

    /** No part of a page waits for another, so a server that is still away does not hold up those that are back. */
    private CompletableFuture<Void> nextPage() {
        List<Write> repeats =
                Stream.generate(unconfirmed::poll).takeWhile(Objects::nonNull).toList();
        List<Write> fresh =
                nextWrites(repeats.stream().map(write -> write.item().counter()).collect(Collectors.toSet()));
        List<Settlement> due = Stream.generate(settlements::poll)
                .takeWhile(Objects::nonNull)
                .limit(PAGE)
                .toList();
        // Another pass finds what was added meanwhile, and ends the work if there is nothing.
        wanted.compareAndSet(false, repeats.size() + fresh.size() + due.size() > 0);
        return CompletableFuture.allOf(
                Futures.all(repeats.stream().map(write -> send(write, true))),
                Futures.all(fresh.stream().map(write -> send(write, false))),
                Futures.all(due.stream().map(settlement -> settle(settlement.receipt(), settlement.cost()))));
    }

    private List<Write> nextWrites(Set<CounterId> skipped) {
        List<Write> page = new ArrayList<>();
        if (logs.isEmpty()) {
            wanted.set(false);
            logs.addAll(fallback.backlog().logs());
            keys = logs.isEmpty() ? keys : fallback.backlog().keys(logs.getFirst());
        }
        while (page.size() < PAGE && !logs.isEmpty()) {
            if (keys.hasNext()) {
                Backlog.Item item = fallback.backlog().item(logs.getFirst(), keys.next());
                if (item != null && !skipped.contains(item.counter())) {
                    page.add(new Write(item, ThreadLocalRandom.current().nextLong()));
                }
            } else {
                logs.removeFirst();
                keys = logs.isEmpty() ? keys : fallback.backlog().keys(logs.getFirst());
            }
        }
        return page;
    }

    private CompletableFuture<Long> send(Write write, boolean repeat) {
        Backlog.Item item = write.item();
        long nowMicros = clock.nowMicros();
        return counters.backfill(item.charge(), item.ages(nowMicros), write.id())
                .whenComplete((storeMicros, failure) -> {
                    if (failure == null) {
                        storeAheadMicros = storeMicros - nowMicros;
                        fallback.extendRecovery(item.charge());
                        fallback.backlog().remove(item);
                    } else if (repeat || !StoreUnavailableException.leftUnsent(failure)) {
                        unconfirmed.add(write);
                    }
                });
    }
}
