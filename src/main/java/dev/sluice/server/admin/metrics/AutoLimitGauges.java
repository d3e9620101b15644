package dev.sluice.server.admin.metrics;

import dev.sluice.engine.Limiter;
import dev.sluice.rules.limit.Limit;
import io.prometheus.client.Collector;
import io.prometheus.client.GaugeMetricFamily;
import java.util.List;

/** Reads the automatic limits at scrape time, because an edit of the rules can add and remove them. */
final class AutoLimitGauges extends Collector {
    private final Limiter limiter;

    AutoLimitGauges(Limiter limiter) {
        this.limiter = limiter;
    }

    @Override
    public List<MetricFamilySamples> collect() {
        var limits = new GaugeMetricFamily(
                "sluice_auto_limit", "How many requests an automatic limit allows at once", List.of("rule"));
        var inFlight = new GaugeMetricFamily(
                "sluice_auto_in_flight", "Requests that hold a slot of an automatic limit", List.of("rule"));
        limiter.autoLimits().forEach((rule, auto) -> {
            int limit = auto.limit();
            limits.addMetric(List.of(rule), limit == Limit.MAX_COUNT ? Double.POSITIVE_INFINITY : limit);
            inFlight.addMetric(List.of(rule), auto.inFlight());
        });
        return List.of(limits, inFlight);
    }
}
