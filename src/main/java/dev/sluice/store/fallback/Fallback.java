package dev.sluice.store.fallback;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.ListIterator;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Decides the charges that the shared store could not, each by its rule's {@code on-store-failure}.
 *
 * <p>Under {@code local}, a charge must fit this node's {@link Estimates}, and goes into its {@link Backlog}. When the
 * store returns, it does not yet know what the other nodes admitted. So a counter that met the outage stays under this
 * node's share until its backlog is written, and then a little longer, until the others have written theirs.
 */
public final class Fallback {
    /**
     * The longest wait reported when only this node's share refuses a request. By then the store may be back, and may
     * have room that the share lacks.
     */
    private static final long LONGEST_SHARE_WAIT = 10 * Micros.SECOND;

    /** Nodes return to the store within half a second of each other, and then need a moment to write. */
    private static final long RECOVERY_MICROS = 2 * Micros.SECOND;

    private static final int RECOVERY_PLACES = 1 << 14;

    public final Estimates estimates;
    public final Backlog backlog;

    private final MemoryStore memory;
    private final Clock clock;
    private final ToDoubleFunction<CounterSpec> shares;

    private final LongAdder decisions = new LongAdder();

    /** When each counter's recovery ends, indexed by hash. A collision only prolongs a recovery. */
    private final AtomicLongArray recoveries = new AtomicLongArray(RECOVERY_PLACES);

    private volatile long lastRecoveryMicros;
    private volatile boolean writingBack;

    public Fallback(MemoryStore memory, ToDoubleFunction<CounterSpec> shares, Clock clock) {
        this.memory = memory;
        this.clock = clock;
        // A ban keeps its whole limit, because a fraction of it would ban clients too early.
        this.shares = spec -> spec.sharing().ban() ? 1 : shares.applyAsDouble(spec);
        this.estimates = new Estimates(memory, this.shares, clock);
        this.backlog = new Backlog(memory, clock);
    }

    public Decision decide(List<Charge> charges, Mode mode) {
        decisions.increment();
        if (charges.stream().anyMatch(charge -> charge.spec().sharing().onFailure() == Sharing.OnFailure.DENY)) {
            return Decision.failed(Verdict.UNAVAILABLE);
        }
        charges.forEach(this::extendRecovery);
        // Give each hold a new id. A call that timed out may have left the old id in the store, and releasing that one
        // must not also release the local charge.
        return decide(
                charges.stream()
                        .map(charge -> charge.holdId() == 0 ? charge : charge.held())
                        .toList(),
                mode,
                Estimates::covers);
    }

    private Decision decide(List<Charge> charges, Mode mode, Predicate<Charge> counts) {
        List<Charge> counted = charges.stream().filter(counts).toList();
        List<Charge> local = new ArrayList<>();
        for (Charge charge : counted) {
            local.add(Backlog.charge(charge));
            local.addAll(estimates.charges(charge));
        }
        counted.stream()
                .filter(charge -> charge.holdId() != 0 && mode.charges())
                .map(MemoryStore::marker)
                .forEach(local::add);
        Decision result = local.isEmpty() ? Decision.UNLIMITED : memory.decideNow(local, mode);
        if (result.failed()) {
            return result;
        }
        // If the cost exceeds only this node's share, the outage is the cause, so report a fault rather than a refusal.
        if (result.waitMicros() == Micros.NEVER && counted.stream().allMatch(Fallback::fitsTheWholeLimit)) {
            return Decision.failed(Verdict.UNAVAILABLE);
        }
        ListIterator<Charge> receipts = result.receipts().listIterator();
        return new Decision(
                result.verdict(),
                charges.stream()
                        .map(charge -> counted.contains(charge)
                                ? receipt(charge, result, receipts)
                                : charge.answered(List.of(), null))
                        .toList());
    }

    /** Combines the local receipts of one charge into a single receipt. */
    private Charge receipt(Charge charge, Decision result, ListIterator<Charge> receipts) {
        Charge logged = receipts.next();
        int from = receipts.nextIndex();
        List<Reading> readings = estimates.readings(charge, receipts);
        Stamp stamp = logged.stamp();
        if (stamp != null) {
            return charge.answered(readings, Backlog.stamp(charge.spec(), stamp.fromMicros()));
        }
        Charge receipt = charge.answered(readings, null);
        if (receipt.waitMicros() <= LONGEST_SHARE_WAIT
                || receipt.waitMicros() == Micros.NEVER
                || shares.applyAsDouble(charge.spec()) == 1) {
            return receipt;
        }
        // Keep the long wait only if the store itself said that the limit was spent. Once this node has added charges
        // of its own, the estimate no longer shows that.
        boolean spent = result.receipts().subList(from, receipts.nextIndex()).stream()
                        .anyMatch(estimate -> Estimates.isSpent(charge, estimate))
                && !backlog.has(charge);
        return spent ? receipt : waitingAtMost(LONGEST_SHARE_WAIT, receipt);
    }

    /** Returns the receipt with every finite wait cut to this length. */
    private static Charge waitingAtMost(long micros, Charge receipt) {
        return receipt.reread(reading -> reading.waitMicros() == Micros.NEVER
                ? reading
                : reading.withWait(Math.min(reading.waitMicros(), micros)));
    }

    private static boolean fitsTheWholeLimit(Charge charge) {
        return charge.limits().stream().allMatch(limit -> charge.requiredOf(limit) <= limit.burst());
    }

    /** Returns a refusal if the charges exceed this node's share of a recovering counter, or else null. */
    public @Nullable Decision refusalWhileRecovering(List<Charge> charges) {
        if (!mayBeRecovering() || charges.stream().noneMatch(this::isRecovering)) {
            return null;
        }
        Decision peek = decide(charges, Mode.PEEK, this::isRecovering);
        if (peek.verdict() != Verdict.REFUSED) {
            return null;
        }
        return peek.withReceipts(peek.receipts().stream()
                .map(receipt -> waitingAtMost(RECOVERY_MICROS, receipt))
                .toList());
    }

    private boolean isRecovering(Charge charge) {
        return mayBeRecovering()
                && Estimates.covers(charge)
                && (clock.nowMicros() < recoveries.get(place(charge)) || backlog.has(charge));
    }

    /** A fast check that skips the per-counter lookups when there has been no recent outage. */
    private boolean mayBeRecovering() {
        return writingBack || clock.nowMicros() < lastRecoveryMicros;
    }

    /** Records whether the backlog may hold charges, which it can do long after the last fallback decision. */
    public void setWritingBack(boolean underWay) {
        writingBack = underWay;
    }

    /** Keeps the counter under this node's share for a little longer. */
    public void extendRecovery(Charge charge) {
        long until = clock.nowMicros() + RECOVERY_MICROS;
        recoveries.set(place(charge), until);
        lastRecoveryMicros = until;
    }

    private static int place(Charge charge) {
        return (charge.key().hashCode() ^ charge.spec().id().hashCode()) & (RECOVERY_PLACES - 1);
    }

    /** Updates the estimates from an answer of the shared store. */
    public void observe(Charge receipt) {
        if (Estimates.covers(receipt)) {
            estimates.observe(receipt, isRecovering(receipt));
        }
    }

    /** Closes the hold of a charge that this node admitted by itself, and says whether it was open. */
    public boolean closeHold(Charge charge) {
        return memory.closeHold(charge) != null;
    }

    public boolean isOpen(Charge charge) {
        return memory.isLive(MemoryStore.marker(charge));
    }

    public void reset(CounterSpec spec, CounterKey key) {
        estimates.reset(spec, key);
        backlog.reset(spec, key);
    }

    public void configure(List<CounterSpec> specs) {
        memory.configure(specs);
        backlog.configure(specs);
    }

    public long decisions() {
        return decisions.sum();
    }
}
