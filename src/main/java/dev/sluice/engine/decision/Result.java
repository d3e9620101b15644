package dev.sluice.engine.decision;

import dev.sluice.rules.limit.CounterSpec;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A store's answer.
 *
 * @param receipts one for each charge, in the same order. There are none if the store could not decide.
 * @param shortage is present if the verdict is {@link Verdict#FULL}
 * @param local whether this node answered by itself, because the shared store was unavailable
 */
public record Result(
        Verdict verdict, List<Receipt> receipts, @Nullable Shortage shortage, boolean local) {
    /** The counters that had no room, and an estimate of how long it takes until they have. */
    public record Shortage(CounterSpec spec, long retryMicros) {}

    /** The answer to a request that meets no limit. */
    public static final Result UNLIMITED = new Result(Verdict.ADMITTED, List.of());

    public Result(Verdict verdict, List<Receipt> receipts) {
        this(verdict, receipts, null, false);
    }

    public Result withReceipts(List<Receipt> others) {
        return new Result(verdict, others, shortage, local);
    }

    public Result madeLocally() {
        return new Result(verdict, receipts, shortage, true);
    }

    public static Result full(CounterSpec spec, long retryMicros) {
        return new Result(Verdict.FULL, List.of(), new Shortage(spec, retryMicros), false);
    }

    public static Result failed(Verdict fault) {
        return new Result(fault, List.of());
    }

    public boolean admitted() {
        return verdict == Verdict.ADMITTED;
    }

    public boolean failed() {
        return verdict != Verdict.ADMITTED && verdict != Verdict.REFUSED;
    }

    /** How long until every charge fits. */
    public long waitMicros() {
        long wait = 0;
        for (int i = 0; i < receipts.size(); i++) {
            wait = Math.max(wait, receipts.get(i).waitMicros());
        }
        return wait;
    }

    /** The permit for whatever was charged. */
    public Permit permit() {
        return new Permit(
                receipts.stream().filter(receipt -> receipt.stamp() != null).toList());
    }
}
