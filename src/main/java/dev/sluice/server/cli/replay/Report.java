package dev.sluice.server.cli.replay;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.engine.stats.MostRefused;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The result of a replay, for people or as JSON.
 *
 * @param spread the result of an {@link EvenSpread}, which is shown only if it differs
 */
public record Report(Totals totals, @Nullable Totals spread, long skipped) {
    private static final int TABLE_CLIENTS = 3;
    private static final int JSON_CLIENTS = 10;

    public Report {
        spread = spread == null || spread.agreesWith(totals) ? null : spread;
    }

    public String json() {
        ObjectNode json = json(totals);
        return (spread == null ? json : json.set("spreadEvenly", json(spread))).toString();
    }

    private ObjectNode json(Totals of) {
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("requests", of.requests())
                .put("allowed", of.allowed())
                .put("refused", of.requests() - of.allowed())
                .put("skipped", skipped);
        ArrayNode rules = json.putArray("rules");
        for (Totals.OfRule each : of.rules()) {
            ObjectNode rule = rules.addObject()
                    .put("name", each.rule().name())
                    .put("shadow", each.rule().spec().shadow())
                    .put("allowed", each.allowed())
                    .put("refused", each.refused());
            ArrayNode clients = rule.putArray("mostRefused");
            for (MostRefused.Refused entry : each.stats().mostRefused().top(JSON_CLIENTS)) {
                ObjectNode client = clients.addObject().put("refused", entry.refusals());
                entry.identity().forEach(client.putObject("counter")::put);
            }
            ArrayNode use = rule.put("clients", each.demand().clients())
                    .put("refusedClients", each.demand().refusedClients())
                    .put("sampled", each.demand().sampled())
                    .putArray("use");
            each.demand()
                    .windows()
                    .forEach(window -> use.addObject()
                            .put("window", name(each.rule(), window))
                            .put("median", window.median())
                            .put("p99", window.percentile99())
                            .put("greatest", window.greatest()));
        }
        return json;
    }

    public String table() {
        List<String> lines = new ArrayList<>(outcomes(totals));
        if (spread != null) {
            lines.addAll(List.of(
                    "",
                    "This log has only whole seconds, so above, each second's requests arrive in the same instant. A token",
                    "bucket or a short window takes that for a burst. With each second's requests spread evenly instead:",
                    ""));
            lines.addAll(outcomes(spread));
        }
        lines.addAll(
                List.of("", "What one client asked for in its busiest window, whether or not it was admitted:", ""));
        lines.addAll(demand());
        return String.join(System.lineSeparator(), lines);
    }

    private List<String> outcomes(Totals of) {
        String row = ruleColumn() + "  %11s  %11s  %s";
        List<String> lines = new ArrayList<>();
        lines.add(String.format(row, "rule", "admitted", "refused", "most refused"));
        for (Totals.OfRule each : of.rules()) {
            String clients = each.stats().mostRefused().top(TABLE_CLIENTS).stream()
                    .map(entry -> client(entry, each.rule()))
                    .collect(Collectors.joining(", "));
            lines.add(String.format(row, label(each.rule()), number(each.allowed()), number(each.refused()), clients)
                    .stripTrailing());
        }
        lines.add("");
        lines.add(number(of.requests()) + " requests: " + number(of.allowed()) + " allowed, "
                + number(of.requests() - of.allowed()) + " refused, " + number(skipped) + " skipped");
        if (of.full() > 0) {
            lines.add(number(of.full()) + " of the refused found no room for a counter, because of max-counters");
        }
        return lines;
    }

    private List<String> demand() {
        String row = ruleColumn() + "  %11s  %11s  %7s  %8s  %8s  %8s%s";
        List<String> lines = new ArrayList<>();
        lines.add(String.format(row, "rule", "clients", "refused", "window", "median", "99th", "greatest", ""));
        for (Totals.OfRule each : totals.rules()) {
            Demand.Summary demand = each.demand();
            if (each.rule().metering().inFlight()
                    && demand.clients() > 0
                    && demand.windows().isEmpty()) {
                lines.add(String.format(
                        ruleColumn() + "  unknown, because the log does not say how long requests took",
                        label(each.rule())));
            }
            for (Demand.Window window : demand.windows()) {
                lines.add(String.format(
                        row,
                        label(each.rule()),
                        number(demand.clients()),
                        number(demand.refusedClients()),
                        name(each.rule(), window),
                        amount(each.rule(), window.median()),
                        amount(each.rule(), window.percentile99()),
                        amount(each.rule(), window.greatest()),
                        demand.sampled() ? "  (from a sample)" : ""));
            }
        }
        return lines;
    }

    private static String name(Rule rule, Demand.Window window) {
        return rule.metering().inFlight() ? "at once" : Limit.windowName(window.micros());
    }

    private String ruleColumn() {
        int width = "rule".length();
        for (Totals.OfRule each : totals.rules()) {
            width = Math.max(width, label(each.rule()).length());
        }
        return "%-" + width + "s";
    }

    private static String label(Rule rule) {
        return rule.name() + (rule.spec().shadow() ? " (shadow)" : "");
    }

    private static String client(MostRefused.Refused entry, Rule rule) {
        String nobody = rule.per().attributes().isEmpty() ? "everyone" : "requests without " + rule.per();
        String name = entry.identity().isEmpty()
                ? nobody
                : String.join(" ", entry.identity().values());
        return Words.printable(name) + " (" + number(entry.refusals()) + ")";
    }

    private static String amount(Rule rule, long value) {
        return rule.metering().isMoney() ? rule.describe(value) : number(value);
    }

    static String number(long value) {
        return String.format(Locale.ROOT, "%,d", value);
    }
}
