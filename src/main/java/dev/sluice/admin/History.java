package dev.sluice.admin;

import dev.sluice.engine.Engine;
import dev.sluice.limiter.stats.Outcome;
import dev.sluice.limiter.stats.RuleStats;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Each rule's decisions a second on this node, for the last few minutes. */
public final class History {
    static final int SECONDS = 300;
    static final int MAX_RULES = 200;

    /** Running totals at one moment, by rule. */
    record Sample(long micros, Map<String, Map<Outcome, Long>> totals) {
        long total(String rule, Outcome outcome) {
            return totals.getOrDefault(rule, Map.of()).getOrDefault(outcome, 0L);
        }
    }

    private final Engine node;
    private volatile List<Sample> samples = List.of();
    private long ticks;

    public History(Engine node) {
        this.node = node;
    }

    /** To be called once a second, by one thread. */
    public void tick() {
        Map<String, RuleStats> tallies = node.limiter().statistics().byRule();
        Map<String, Map<Outcome, Long>> totals = tallies.entrySet().stream()
                .limit(MAX_RULES)
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        rule -> Stream.of(Outcome.values())
                                .collect(Collectors.toMap(outcome -> outcome, rule.getValue()::count))));
        List<Sample> before = samples;
        samples = Stream.concat(
                        before.stream().skip(Math.max(0, before.size() - SECONDS)),
                        Stream.of(new Sample(node.clock().nowMicros(), totals)))
                .toList();
        if (++ticks % SECONDS == 0) {
            tallies.values().forEach(tally -> tally.mostRefused(false).age());
        }
    }

    List<Sample> samples() {
        return samples;
    }

    /** One outcome's decisions between each sample and the next. */
    static List<Long> series(List<Sample> samples, String rule, Outcome outcome) {
        List<Long> series = new ArrayList<>(samples.size());
        for (int i = 1; i < samples.size(); i++) {
            series.add(Math.max(
                    0, samples.get(i).total(rule, outcome) - samples.get(i - 1).total(rule, outcome)));
        }
        return series;
    }
}
