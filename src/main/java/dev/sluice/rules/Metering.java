package dev.sluice.rules;

import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which of a rule's charges are settled only when their request has ended, and how.
 *
 * @param slotMicros the timeout of an in-flight rule, and 0 for any other. Its charges are slots, which are given back
 *     when the request ends. They are kept in a sliding window of this length, so one that is never given back frees itself.
 * @param auto whether the rule has {@code limits: auto}. Its slots are not in any store, and never time out.
 * @param reported whether the true cost is charged afterwards
 * @param tokens whether that cost is an LLM's usage, which the proxy reads from the response
 * @param prices turn that usage into money, under {@code cost: price}
 * @param estimate what is charged for a reported cost until that is known, unless the caller gives a cost
 * @param outcomes say for which responses the charge stays. Without them, it always stays.
 * @param refusedBy if there are any, the rule is a ban, and is charged only when one of these rules refuses a request
 */
public record Metering(
        long slotMicros,
        boolean auto,
        boolean reported,
        boolean tokens,
        @Nullable Prices prices,
        long estimate,
        @Nullable Outcomes outcomes,
        Set<String> refusedBy) {
    /** The charge is final as soon as it is made. */
    public static final Metering AT_ONCE = new Metering(0, false, false, false, null, 0, null, Set.of());

    /** The timeout only bounds how long the proxy waits for the end of a request that it has given up on. */
    public static final Metering AUTO = new Metering(Micros.MINUTE, true, false, false, null, 0, null, Set.of());

    /** What a reported cost is taken for until it is known. A guess from a body never takes more than a whole limit. */
    public long estimateFor(Request request, List<Limit> limits) {
        Request.Tokens size = tokens ? request.tokens() : null;
        if (request.estimate() >= 0) {
            return request.estimate();
        } else if (size == null) {
            return costOf(new TokenUsage(0, 0, 0, estimate), request);
        }
        TokenUsage guess = new TokenUsage(size.input(), 0, 0, size.maxOutput() < 0 ? estimate : size.maxOutput());
        return limits.stream().mapToLong(Limit::burst).reduce(costOf(guess, request), Math::min);
    }

    /** What this usage costs under the rule, in tokens or in money. */
    public long costOf(TokenUsage usage, Request request) {
        return Math.min(Limit.MAX_COUNT, prices == null ? usage.total() : prices.of(usage, request));
    }

    /** Whether the rule counts millionths of a dollar. */
    public boolean isMoney() {
        return prices != null;
    }

    /** Whether the rule must refuse the request, because it counts money and cannot price it. */
    public boolean lacksPrice(Request request) {
        return prices != null && prices.lack(request);
    }

    public boolean isBan() {
        return !refusedBy.isEmpty();
    }

    public boolean inFlight() {
        return slotMicros > 0;
    }

    /** What the rules file calls the algorithm of a rule whose counters have this one. */
    public String algorithmName(Algorithm counting) {
        return inFlight() ? "in-flight" : Words.of(counting);
    }

    /** Whether the rule works only where Sluice learns how the request ended. */
    public boolean needsOutcome() {
        return inFlight() || outcomes != null;
    }

    public boolean settlesLater() {
        return reported || needsOutcome();
    }

    /** Whether this response gets its charge back. One that is unknown does not. */
    public boolean forgives(@Nullable Response response) {
        return response != null && outcomes != null && outcomes.forgive(response);
    }
}
