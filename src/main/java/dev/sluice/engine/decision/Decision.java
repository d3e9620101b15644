package dev.sluice.engine.decision;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a request.
 *
 * @param receipts one for each enforced charge, in the same order. There are none if the store could not decide.
 * @param unanswered the charges that have no receipt. Normally these belong to shadow rules or have no limits. If the
 *     store could not decide, they are the enforced charges instead.
 * @param shortage present if the verdict is {@link Verdict#FULL}
 * @param local whether this node decided alone, because the shared store was unavailable
 */
public record Decision(
        Verdict verdict,
        List<Charge> receipts,
        List<Charge> unanswered,
        @Nullable Shortage shortage,
        boolean local) {
    /** The spec whose counters ran out of memory, and an estimate of how soon a retry may succeed. */
    public record Shortage(CounterSpec spec, long retryMicros) {}

    /** The answer to a request to which no limit applies. */
    public static final Decision UNLIMITED = new Decision(Verdict.ADMITTED, List.of());

    /** The retry delay for a slot. It is short, because a slot can be released at any moment. */
    private static final long SLOT_RETRY_MICROS = 50 * Micros.MILLI;

    public Decision(Verdict verdict, List<Charge> receipts) {
        this(verdict, receipts, List.of(), null, false);
    }

    public static Decision full(CounterSpec spec, long retryMicros) {
        return new Decision(Verdict.FULL, List.of(), List.of(), new Shortage(spec, retryMicros), false);
    }

    public static Decision failed(Verdict fault) {
        return new Decision(fault, List.of());
    }

    public Decision withReceipts(List<Charge> others) {
        return new Decision(verdict, others, unanswered, shortage, local);
    }

    private Decision withEachReceipt(UnaryOperator<Charge> change) {
        return withReceipts(receipts.stream().map(change).toList());
    }

    /** Extends the store's decision to all of a request's charges, by listing those without a receipt as unanswered. */
    public Decision answering(List<Charge> charges) {
        if (receipts.size() == charges.size()) {
            return withSlotWaits();
        }
        List<Charge> rest = charges.stream()
                .filter(charge -> charge.isEnforced() == failed())
                .toList();
        return new Decision(verdict, receipts, rest, shortage, local).withSlotWaits();
    }

    /**
     * Caps the wait and reset times of slots. The store computes them from the slot's timeout, but most requests
     * release their slot much sooner.
     */
    Decision withSlotWaits() {
        boolean hasSlots = ChargeLists.any(receipts, receipt -> receipt.isSlot() && receipt.readingCount() > 0);
        return hasSlots ? withEachReceipt(Decision::withSlotWait) : this;
    }

    private static Charge withSlotWait(Charge receipt) {
        if (!receipt.isSlot()) {
            return receipt;
        }
        Stream<Reading> capped = receipt.readings().stream().map(reading -> reading.within(SLOT_RETRY_MICROS));
        return receipt.answered(capped.toList(), receipt.stamp());
    }

    /**
     * Gives a finite wait to a request that a temporary override blocks: the time until that override expires. The
     * store does not know of the expiry, so it reports that the request can never fit.
     */
    public Decision withBlockEnds(Clock clock) {
        boolean blocked = verdict == Verdict.REFUSED && waitMicros() == Micros.NEVER;
        return blocked ? withEachReceipt(receipt -> withBlockEnd(receipt, clock)) : this;
    }

    private static Charge withBlockEnd(Charge receipt, Clock clock) {
        long end = receipt.rule().unblockedMicros(receipt.request());
        long wait = Math.max(1, end - clock.wallMicros());
        return end == Micros.NEVER
                ? receipt
                : receipt.reread(reading -> reading.waitMicros() == Micros.NEVER ? reading.withWait(wait) : reading);
    }

    /** The reading of every limit that was applied, in the order of the rules. */
    public List<Reading> readings() {
        return receipts.stream().flatMap(receipt -> receipt.readings().stream()).toList();
    }

    public Decision madeLocally() {
        return new Decision(verdict, receipts, unanswered, shortage, true);
    }

    public boolean allowed() {
        return verdict == Verdict.ADMITTED;
    }

    /** Whether the store could not decide. No limits were applied then. */
    public boolean failed() {
        return verdict != Verdict.ADMITTED && verdict != Verdict.REFUSED;
    }

    /** Whether the request was charged under a rule that settles later. */
    public boolean settlesLater() {
        return allowed() && ChargeLists.any(receipts, Charge::settlesLater);
    }

    /** The receipts of the charges that were made. */
    public List<Charge> charged() {
        return ChargeLists.any(receipts, receipt -> !receipt.isCharged())
                ? receipts.stream().filter(Charge::isCharged).toList()
                : receipts;
    }

    /** How long until a refused request would fit, or {@link Micros#NEVER}. It is 0 for any other request. */
    public long waitMicros() {
        long wait = 0;
        for (int i = 0; i < receipts.size(); i++) {
            wait = Math.max(wait, receipts.get(i).waitMicros());
        }
        return wait;
    }

    /**
     * Returns the receipt with the longest wait, or else with the least room. It is null if no limit applied. Free slots
     * are few even when all is well, so they are passed over if the request also spends a budget.
     */
    public @Nullable Charge tightest() {
        Charge tightest = null;
        for (int i = 0; i < receipts.size(); i++) {
            Charge receipt = receipts.get(i);
            boolean hides =
                    receipt.isSlot() && receipt.waitMicros() == 0 && ChargeLists.any(receipts, Decision::showsBudget);
            if (receipt.readingCount() > 0 && !hides && (tightest == null || receipt.isTighterThan(tightest))) {
                tightest = receipt;
            }
        }
        return tightest;
    }

    private static boolean showsBudget(Charge receipt) {
        return receipt.spec().sharing().reported() && receipt.readingCount() > 0;
    }

    /** Returns the charge that caused the refusal. If several did, it is the one with the longest wait. */
    public Charge refusing() {
        return requireNonNull(tightest());
    }
}
