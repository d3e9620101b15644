package dev.sluice.engine.hold;

import dev.sluice.engine.batch.Decision;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Rule;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A charge that can still be settled.
 *
 * @param fixedCost whether the rule set the cost, so that a reported one does not replace it
 */
record OpenCharge(Rule rule, Receipt receipt, boolean fixedCost) {
    /** The charges that an admitted request made. */
    static List<OpenCharge> of(Decision decision) {
        List<OpenCharge> open = new ArrayList<>();
        for (int i = 0; i < decision.result().receipts().size(); i++) {
            Claim claim = decision.claims().get(i);
            Receipt receipt = decision.result().receipts().get(i);
            if (receipt.stamp() != null) {
                open.add(new OpenCharge(claim.rule(), receipt, claim.rule().fixesCost(claim.request())));
            }
        }
        return open;
    }

    long cost() {
        return receipt.charge().cost();
    }

    /** What the charge comes to once its request has ended. Null stands for what is not known. */
    long finalCost(@Nullable Long reported, @Nullable Integer status) {
        if (rule.metering().inFlight() || rule.metering().forgives(status)) {
            return 0;
        }
        return reported == null || fixedCost ? cost() : reported;
    }
}
