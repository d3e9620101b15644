package dev.sluice.engine.decision;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.limit.CounterSpec;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a request.
 *
 * @param receipts one for each enforced charge, in the same order. There are none if the store could not decide.
 * @param unanswered the charges without a receipt: those of shadow rules and of unlimited requests, or the enforced ones after a fault
 * @param shortage is present if the verdict is {@link Verdict#FULL}
 * @param local whether this node answered by itself, because the shared store was unavailable
 */
public record Decision(
        Verdict verdict,
        List<Receipt> receipts,
        List<Charge> unanswered,
        @Nullable Shortage shortage,
        boolean local) {
    /** The counters that had no room, and an estimate of how long it takes until they have. */
    public record Shortage(CounterSpec spec, long retryMicros) {}

    /** The answer to a request that meets no limit. */
    public static final Decision UNLIMITED = new Decision(Verdict.ADMITTED, List.of());

    public Decision(Verdict verdict, List<Receipt> receipts) {
        this(verdict, receipts, List.of(), null, false);
    }

    public static Decision full(CounterSpec spec, long retryMicros) {
        return new Decision(Verdict.FULL, List.of(), List.of(), new Shortage(spec, retryMicros), false);
    }

    public static Decision failed(Verdict fault) {
        return new Decision(fault, List.of());
    }

    public Decision withReceipts(List<Receipt> others) {
        return new Decision(verdict, others, unanswered, shortage, local);
    }

    /** The store's decision as the answer to all of a request's charges, including those that the store was not asked about. */
    public Decision answering(List<Charge> charges) {
        if (receipts.size() == charges.size()) {
            return withSlotWaits();
        }
        List<Charge> rest = charges.stream()
                .filter(charge -> charge.isEnforced() == failed())
                .toList();
        return new Decision(verdict, receipts, rest, shortage, local).withSlotWaits();
    }

    /** For slots, the store's times are those of the timeout, which few requests ever reach. */
    Decision withSlotWaits() {
        for (int i = 0; i < receipts.size(); i++) {
            if (receipts.get(i).charge().isSlot()) {
                return withReceipts(
                        receipts.stream().map(Receipt::withSlotWaits).toList());
            }
        }
        return this;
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
        for (int i = 0; allowed() && i < receipts.size(); i++) {
            if (receipts.get(i).charge().settlesLater()) {
                return true;
            }
        }
        return false;
    }

    /** The receipts of the charges that were made. */
    public List<Receipt> charged() {
        return receipts.stream().filter(receipt -> receipt.stamp() != null).toList();
    }

    /** How long until a refused request would fit, or {@link Micros#NEVER}. It is 0 for any other request. */
    public long waitMicros() {
        long wait = 0;
        for (int i = 0; i < receipts.size(); i++) {
            wait = Math.max(wait, receipts.get(i).waitMicros());
        }
        return wait;
    }

    /** The receipt with the limit that refuses for longest, or else is closest to refusing. It is null if no limit applied. */
    public @Nullable Receipt tightest() {
        Receipt tightest = null;
        for (int i = 0; i < receipts.size(); i++) {
            Receipt receipt = receipts.get(i);
            if (!receipt.readings().isEmpty() && (tightest == null || receipt.isTighterThan(tightest))) {
                tightest = receipt;
            }
        }
        return tightest;
    }

    /** The charge behind a refusal. */
    public Charge refusing() {
        return requireNonNull(tightest()).charge();
    }
}
