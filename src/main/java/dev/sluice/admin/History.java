package dev.sluice.admin;

import dev.sluice.limiter.Outcome;
import dev.sluice.limiter.Tally;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Each rule's decisions a second on this node, for the last few minutes. */
public final class History {
    static final int SECONDS = 300;
    static final int MAX_RULES = 200;

    /** Running totals at one moment, by rule and in the order of {@link Outcome}. */
    record Sample(long micros, Map<String, long[]> totals) {}

    private final Parts parts;
    private volatile List<Sample> samples = List.of();
    private long ticks;

    public History(Parts parts) {
        this.parts = parts;
    }

    /** To be called once a second, by one thread. */
    public void tick() {
        Map<String, Tally> tallies = parts.limiter().tallies();
        Map<String, long[]> totals = tallies.entrySet().stream()
                .limit(MAX_RULES)
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        rule -> Stream.of(Outcome.values())
                                .mapToLong(rule.getValue()::count)
                                .toArray()));
        List<Sample> before = samples;
        samples = Stream.concat(
                        before.stream().skip(Math.max(0, before.size() - SECONDS)),
                        Stream.of(new Sample(parts.clock().nowMicros(), totals)))
                .toList();
        if (++ticks % SECONDS == 0) {
            tallies.values().forEach(tally -> tally.mostRefused().age());
        }
    }

    List<Sample> samples() {
        return samples;
    }

    /** One outcome's decisions between each sample and the next. */
    static List<Long> series(List<Sample> samples, String rule, int outcome) {
        List<Long> series = new ArrayList<>(samples.size());
        for (int i = 1; i < samples.size(); i++) {
            long[] before = samples.get(i - 1).totals().get(rule);
            long[] after = samples.get(i).totals().get(rule);
            series.add(after == null ? 0 : Math.max(0, after[outcome] - (before == null ? 0 : before[outcome])));
        }
        return series;
    }
}
