package dev.sluice.cli;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.limiter.stats.MostRefused;
import dev.sluice.limiter.stats.Outcome;
import dev.sluice.limiter.stats.RuleStats;
import dev.sluice.rules.Rule;
import dev.sluice.util.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * The result of a replay.
 *
 * @param full how many of the refused requests found no room for a counter
 */
public record Report(
        long requests, long allowed, long full, long skipped, List<Rule> rules, Map<String, RuleStats> tallies) {
    private static final int TABLE_CLIENTS = 3;
    private static final int JSON_CLIENTS = 10;

    String json() {
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("requests", requests)
                .put("allowed", allowed)
                .put("refused", requests - allowed)
                .put("skipped", skipped);
        ArrayNode list = json.putArray("rules");
        for (Rule rule : rules) {
            ArrayNode clients = list.addObject()
                    .put("name", rule.name())
                    .put("shadow", rule.spec().shadow())
                    .put("allowed", tally(rule).count(Outcome.ALLOWED))
                    .put("refused", refused(rule))
                    .putArray("mostRefused");
            for (MostRefused.Entry entry : tally(rule).mostRefused().top(JSON_CLIENTS)) {
                entry.identity()
                        .forEach(clients.addObject()
                                .put("refused", entry.refusals())
                                .putObject("counter")::put);
            }
        }
        return json.toString();
    }

    String table() {
        int width = Math.max(
                4, rules.stream().mapToInt(rule -> label(rule).length()).max().orElse(0));
        String row = "%-" + width + "s  %11s  %11s  %s";
        List<String> lines = new ArrayList<>();
        lines.add(String.format(row, "rule", "admitted", "refused", "most refused"));
        for (Rule rule : rules) {
            String clients = tally(rule).mostRefused().top(TABLE_CLIENTS).stream()
                    .map(Report::client)
                    .collect(Collectors.joining(", "));
            lines.add(String.format(
                            row,
                            label(rule),
                            number(tally(rule).count(Outcome.ALLOWED)),
                            number(refused(rule)),
                            clients)
                    .stripTrailing());
        }
        lines.add("");
        lines.add(number(requests) + " requests: " + number(allowed) + " allowed, " + number(requests - allowed)
                + " refused, " + number(skipped) + " skipped");
        if (full > 0) {
            lines.add(number(full)
                    + " of the refused found no room for a counter (max-counters, or half the heap: see -Xmx)");
        }
        return String.join(System.lineSeparator(), lines);
    }

    private RuleStats tally(Rule rule) {
        return requireNonNull(tallies.get(rule.name()));
    }

    private long refused(Rule rule) {
        return tally(rule).count(Outcome.REFUSED) + tally(rule).count(Outcome.SHADOW_REFUSED);
    }

    private static String label(Rule rule) {
        return rule.name() + (rule.spec().shadow() ? " (shadow)" : "");
    }

    private static String client(MostRefused.Entry entry) {
        String who = entry.identity().isEmpty()
                ? "everyone"
                : Words.printable(String.join(" ", entry.identity().values()));
        return who + " (" + number(entry.refusals()) + ")";
    }

    private static String number(long value) {
        return String.format(Locale.ROOT, "%,d", value);
    }
}
