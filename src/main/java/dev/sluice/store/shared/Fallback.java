package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.core.Receipt;
import dev.sluice.core.Result;
import dev.sluice.core.Sharing;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/** Decides the charges that the shared store could not, each by its rule's {@code on-store-failure}. */
public final class Fallback {
    private final Store local;
    private final LongAdder decisions = new LongAdder();

    /** The local counters outlast each outage. If they started afresh, every flap would grant a new share. */
    public Fallback(Store local) {
        this.local = local;
    }

    Result decide(List<Charge> charges, Mode mode) {
        decisions.increment();
        if (charges.stream().anyMatch(charge -> policy(charge) == Sharing.OnFailure.DENY)) {
            return Result.failed(Verdict.UNAVAILABLE);
        }
        List<Charge> counted = charges.stream()
                .filter(charge -> policy(charge) == Sharing.OnFailure.LOCAL)
                .toList();
        Result result = counted.isEmpty()
                ? Result.UNLIMITED
                : local.decide(counted, mode).join();
        if (result.failed()) {
            return result;
        }
        // A cost that is too large only for this node's share meets the outage, not a quota.
        if (result.waitMicros() == Micros.NEVER && counted.stream().allMatch(Fallback::fitsTheWholeLimit)) {
            return Result.failed(Verdict.UNAVAILABLE);
        }
        Iterator<Receipt> receipts = result.receipts().iterator();
        return new Result(
                result.verdict(),
                charges.stream()
                        .map(charge -> policy(charge) == Sharing.OnFailure.LOCAL
                                ? markLocal(receipts.next())
                                : new Receipt(charge, List.of(), null))
                        .toList());
    }

    private static Sharing.OnFailure policy(Charge charge) {
        return charge.spec().sharing().onFailure();
    }

    private static boolean fitsTheWholeLimit(Charge charge) {
        return charge.limits().stream().allMatch(limit -> charge.requiredOf(limit) <= limit.burst());
    }

    private static Receipt markLocal(Receipt receipt) {
        Receipt.Stamp stamp = receipt.stamp();
        return stamp == null
                ? receipt
                : new Receipt(
                        receipt.charge(),
                        receipt.readings(),
                        new Receipt.Stamp(stamp.fromMicros(), stamp.untilMicros(), true));
    }

    Store local() {
        return local;
    }

    long decisions() {
        return decisions.sum();
    }
}
