package dev.sluice.server.admin.metrics;

import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.Statistics;
import io.prometheus.client.Collector;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Reads each rule's counts at scrape time. A Micrometer meter per count would take more memory than the rule itself.
 */
final class DecisionCounts extends Collector {
    private static final String NAME = "sluice_decisions_total";
    private static final List<String> LABELS = List.of("outcome", "rule");

    private final Statistics statistics;

    DecisionCounts(Statistics statistics) {
        this.statistics = statistics;
    }

    @Override
    public List<MetricFamilySamples> collect() {
        List<MetricFamilySamples.Sample> samples = new ArrayList<>();
        statistics
                .byRule()
                .forEach((rule, stats) -> Stream.of(Outcome.values())
                        .forEach(outcome -> samples.add(new MetricFamilySamples.Sample(
                                NAME, LABELS, List.of(outcome.label(), rule), (double) stats.count(outcome)))));
        return List.of(
                new MetricFamilySamples(NAME, Type.COUNTER, "Requests, by what each rule made of them", samples));
    }
}
