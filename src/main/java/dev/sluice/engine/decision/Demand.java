package dev.sluice.engine.decision;

import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.request.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a charge asks of its counter. Most requests ask the same, so they share the one that their plan has.
 *
 * @param limits there are none if the rule leaves the request unlimited
 * @param required the room that must be free for the charge to fit. This is the cost, except that a queued request
 *     also asks about the cost of those before it.
 * @param calendar says when the periods of a fixed window start
 * @param holdId unless it is 0, the store keeps the charge open under this id, and settles it at most once
 */
record Demand(Plan plan, List<Limit> limits, long cost, long required, QuotaCalendar calendar, long holdId) {
    /** What the plan's rule asks of a request. The result is the {@code usual} demand if that is the same. */
    @SuppressWarnings("ReferenceEquality") // A rule gives the very same objects for the same terms.
    static Demand of(Plan plan, Request request, @Nullable Demand usual) {
        Rule rule = plan.rule();
        List<Limit> limits = plan.limitsFor(request);
        long own = rule.terms().cost().valueFor(request);
        long cost = own == Rule.CALLERS_COST
                ? request.cost()
                : own == Rule.REPORTED_COST ? rule.metering().estimateFor(request, limits) : own;
        long required = own == Rule.REPORTED_COST || plan.spec().sharing().ban() ? 1 : cost;
        QuotaCalendar calendar = rule.terms().resets().valueFor(request).calendarOf(request);
        return usual != null
                        && usual.limits == limits
                        && usual.cost == cost
                        && usual.required == required
                        && usual.calendar == calendar
                ? usual
                : new Demand(plan, limits, cost, required, calendar, 0);
    }
}
