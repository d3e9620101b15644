package dev.sluice.server.cli.replay;

import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.rules.Rule;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The results of one {@link Playback}.
 *
 * @param full how many requests were refused because a rule had reached its {@code max-counters}
 */
public record Totals(long requests, long allowed, long full, List<OfRule> rules) {
    record OfRule(Rule rule, RuleStats stats, Demand.Summary demand) {
        long allowed() {
            return stats.count(Outcome.ALLOWED);
        }

        long refused() {
            return stats.count(Outcome.REFUSED) + stats.count(Outcome.SHADOW_REFUSED);
        }
    }

    /** Whether every rule refused as many requests in both. */
    boolean agreesWith(Totals other) {
        return IntStream.range(0, rules.size())
                .allMatch(i -> rules.get(i).refused() == other.rules.get(i).refused());
    }
}
