package dev.sluice.server.admin.metrics;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.rules.limit.Limit;
import io.prometheus.client.Collector;
import io.prometheus.client.Collector.MetricFamilySamples.Sample;
import io.prometheus.client.GaugeMetricFamily;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads each rule's figures at scrape time, because an edit of the rules can add and remove them. A Micrometer meter per
 * count would also take more memory than the rule itself.
 */
final class RuleMetrics extends Collector {
    private static final String DECISIONS = "sluice_decisions_total";
    private static final List<String> LABELS = List.of("outcome", "rule");

    private final Limiter limiter;

    RuleMetrics(Limiter limiter) {
        this.limiter = limiter;
    }

    @Override
    public List<MetricFamilySamples> collect() {
        List<Sample> counts = new ArrayList<>();
        limiter.statistics().byRule().forEach((rule, stats) -> {
            for (Outcome outcome : Outcome.values()) {
                counts.add(
                        new Sample(DECISIONS, LABELS, List.of(outcome.label(), rule), (double) stats.count(outcome)));
            }
        });
        var decisions =
                new MetricFamilySamples(DECISIONS, Type.COUNTER, "Requests, by what each rule made of them", counts);
        var limits = new GaugeMetricFamily(
                "sluice_auto_limit", "How many requests an automatic limit allows at once", List.of("rule"));
        var inFlight = new GaugeMetricFamily(
                "sluice_auto_in_flight", "Requests that hold a slot of an automatic limit", List.of("rule"));
        limiter.autoLimits().forEach((rule, auto) -> {
            int limit = auto.limit();
            limits.addMetric(List.of(rule), limit == Limit.OPEN ? Double.POSITIVE_INFINITY : limit);
            inFlight.addMetric(List.of(rule), auto.inFlight());
        });
        return List.of(decisions, limits, inFlight);
    }
}
