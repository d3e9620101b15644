package dev.sluice.core;

import java.util.List;

/**
 * A store's answer.
 *
 * @param receipts one for each charge, in the same order. There are none if the store could not decide.
 */
public record Result(Verdict verdict, List<Receipt> receipts) {
    /** The answer to a request that meets no limit. */
    public static final Result UNLIMITED = new Result(Verdict.ADMITTED, List.of());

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
