package dev.sluice.engine.decision;

import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.request.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a charge asks of its counter. Most requests make the same demand, so they share one instance from their plan.
 *
 * @param limits empty if the rule leaves the request unlimited
 * @param required the room that must be free for the charge to fit. This is usually the cost, but it is 1 for a ban or
 *     a reported cost, and a queued request adds the cost of the requests ahead of it.
 * @param calendar says when the periods of a fixed window start
 * @param holdId the id under which the store keeps the charge open and settles it at most once, or 0 for none
 */
record Demand(Plan plan, List<Limit> limits, long cost, long required, QuotaCalendar calendar, long holdId) {
    /** Returns the rule's demand for a request. It reuses {@code usual} if that is equal, to save an allocation. */
    @SuppressWarnings("ReferenceEquality") // A rule returns the same instances for the same terms.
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
