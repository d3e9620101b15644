package dev.sluice.engine.stats;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Remembers the latest refused request of each counter, until its wait has passed. When the memory is full, the waits
 * that end first are forgotten.
 */
public final class Refusals {
    /** How long a request that can never fit is remembered. Strangers could otherwise fill the memory for good. */
    private static final long BLOCKED_MICROS = 10 * Micros.MINUTE;

    /** A counter's request is replaced this often in a second at most, so that a flood costs little. */
    private static final int MAX_REWRITES = 10;

    private record Kept(CounterId counter, RefusedRequest request, long serial, int rewrites) {}

    private final Map<CounterId, Kept> byCounter = new ConcurrentHashMap<>();
    private final TreeSet<Kept> byEnd = new TreeSet<>(
            Comparator.<Kept>comparingLong(kept -> kept.request().untilMicros()).thenComparingLong(Kept::serial));
    private final Clock clock;
    private final long maxBytes;
    private long bytes;
    private long serial;

    /** While the memory is full, a new wait must end after this. The margin keeps a flood of equal waits from churning. */
    private volatile long floorMicros;

    /** With no {@code maxBytes}, nothing is remembered. */
    public Refusals(Clock clock, long maxBytes) {
        this.clock = clock;
        this.maxBytes = maxBytes;
    }

    /** Remembers a refused request under each counter that has refused it. */
    public void add(Decision refusal, RuleSet rules) {
        for (int i = 0; maxBytes > 0 && i < refusal.receipts().size(); i++) {
            Charge receipt = refusal.receipts().get(i);
            if (receipt.waitMicros() > 0) {
                add(receipt, refusal, rules);
            }
        }
    }

    private void add(Charge receipt, Decision refusal, RuleSet rules) {
        long now = clock.wallMicros();
        long until = now + (receipt.waitMicros() == Micros.NEVER ? BLOCKED_MICROS : receipt.waitMicros());
        Kept old = byCounter.get(receipt.counter());
        int rewrites =
                old != null && old.request().atMicros() / Micros.SECOND == now / Micros.SECOND ? old.rewrites() + 1 : 0;
        if (old == null ? until > floorMicros : rewrites < MAX_REWRITES) {
            keep(receipt.counter(), RefusedRequest.of(receipt, refusal, rules, now, until), rewrites);
        }
    }

    private synchronized void keep(CounterId counter, RefusedRequest request, int rewrites) {
        Optional.ofNullable(byCounter.get(counter)).ifPresent(this::drop);
        Kept kept = new Kept(counter, request, serial++, rewrites);
        byCounter.put(counter, kept);
        byEnd.add(kept);
        bytes += request.bytes();
        while (bytes > maxBytes) {
            floorMicros = byEnd.first().request().untilMicros() + Micros.SECOND;
            drop(byEnd.first());
        }
    }

    private void drop(Kept kept) {
        byEnd.remove(kept);
        byCounter.remove(kept.counter());
        bytes -= kept.request().bytes();
    }

    /** Forgets the waits that have passed, and returns how many are left. */
    public synchronized int sweep() {
        while (!byEnd.isEmpty() && byEnd.first().request().untilMicros() <= clock.wallMicros()) {
            drop(byEnd.first());
        }
        floorMicros = bytes < maxBytes * 9 / 10 ? 0 : floorMicros;
        return byEnd.size();
    }

    /** The requests whose waits have not passed. */
    public Stream<RefusedRequest> all() {
        long now = clock.wallMicros();
        return byCounter.values().stream().map(Kept::request).filter(request -> request.untilMicros() > now);
    }
}
