package dev.sluice.engine;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.rules.request.Request;
import java.util.ArrayList;
import java.util.List;

/** Fits a request's charges to its caller, which may never tell how the request ended, or may need a permit to do so. */
record Matching(Statistics statistics) {
    List<Charge> match(Plans plans, Request request, Asking how) {
        boolean seesEnd =
                how.joinsQueues() && how.outcome() == Asking.Outcome.SEEN && request.get(Request.LISTENER) == null;
        List<Charge> charges = seesEnd ? plans.charges(request) : withoutAuto(plans.charges(request));
        if (how.outcome() == Asking.Outcome.NEVER_TOLD) {
            if (!plans.body().isEmpty()) {
                plans.readings(request).stream().flatMap(plans.body()::blind).forEach(statistics::recordLeftOut);
            }
            return forGateway(plans, charges);
        }
        boolean getsPermit = how.outcome() == Asking.Outcome.BY_PERMIT
                || (how.outcome() == Asking.Outcome.BY_PERMIT_IF_NEEDED
                        && ChargeLists.any(charges, Charge::settlesLater));
        return getsPermit && request.mode().charges()
                ? charges.stream()
                        .map(charge -> canChange(charge) ? charge.held() : charge)
                        .toList()
                : charges;
    }

    /**
     * Whether the charge should be held for a permit. Holding a charge bypasses its lease and costs a call to the
     * store, so a leased charge is held only if a settlement could change it.
     */
    private static boolean canChange(Charge charge) {
        return charge.isEnforced()
                && !charge.isBan()
                && (charge.spec().sharing().sync() != Sharing.Sync.LEASE
                        || charge.settlesLater()
                        || !charge.rule().fixesCost(charge.request()));
    }

    /** An automatic slot has no timeout, so it is given only to an HTTP request that is sure to end in this process. */
    List<Charge> withoutAuto(List<Charge> charges) {
        if (!ChargeLists.any(charges, Charge::isAuto)) {
            return charges;
        }
        charges.stream().filter(Charge::isAuto).forEach(charge -> statistics.recordLeftOut(charge.plan()));
        return charges.stream().filter(charge -> !charge.isAuto()).toList();
    }

    List<Charge> forGateway(Plans plans, List<Charge> charges) {
        BodyPlans body = plans.body();
        if (!plans.rules().needsOutcomes() && body.isEmpty()) {
            return charges;
        }
        List<Charge> kept = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            if (charge.rule().metering().needsOutcome() || body.isBlind(charge)) {
                statistics.recordLeftOut(charge.plan());
            } else {
                kept.add(charge);
            }
        }
        return kept;
    }
}
