package dev.sluice.server.explain;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.engine.Explanation;
import dev.sluice.rules.Prices;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Formats an explanation for a terminal. The text is derived from the JSON form, so that the two always agree. */
public final class ExplanationText {
    private ExplanationText() {}

    public static List<String> lines(Explanation explanation) {
        JsonNode json = ExplanationJson.of(explanation);
        List<String> lines = new ArrayList<>();
        json.get("rules").forEach(rule -> describe(rule, lines));
        if (json.get("allowed").asBoolean()) {
            lines.add(explanation.met().isEmpty() ? "Admitted, because no rule matches." : "Admitted.");
        } else {
            String by = json.has("refusedBy") ? " by " + json.get("refusedBy").asText() : "";
            lines.add("Refused" + by + " with " + json.get("status") + ": "
                    + json.get("message").asText());
        }
        return lines.stream().map(Words::printable).toList();
    }

    private static void describe(JsonNode rule, List<String> lines) {
        String name = rule.get("rule").asText();
        if (!rule.get("matches").asBoolean()) {
            lines.add(name + ": does not match, because " + rule.get("reason").asText());
            return;
        }
        String counter = rule.get("counter")
                .propertyStream()
                .map(part -> part.getKey() + " " + part.getValue().asText())
                .collect(Collectors.joining(", "));
        String limits = rule.get("limits")
                .valueStream()
                .map(limit -> limit.get("limit").asText()
                        + (rule.get("auto").asBoolean() ? "" : " (" + amount(rule, limit.get("remaining")) + " left)"))
                .collect(Collectors.joining(", "));
        lines.add(name + ": matches" + (rule.get("shadow").asBoolean() ? " as a shadow rule" : "")
                + (rule.get("fits").asBoolean() ? "" : ", and has no room"));
        lines.add("  counter: " + (counter.isEmpty() ? "one that is shared" : counter));
        lines.add("  limits: " + (limits.isEmpty() ? "unlimited" : limits));
        lines.add("  cost: " + amount(rule, rule.get("cost")));
        if (rule.has("countsRefusal")) {
            lines.add("  this refusal counts towards the ban");
        }
        rule.get("overrides")
                .forEach(override ->
                        lines.add("  the override for " + override.get("match").asText() + " sets the "
                                + override.get("sets").asText()));
    }

    private static String amount(JsonNode rule, JsonNode number) {
        return rule.get("money").asBoolean() ? Prices.format(number.asLong()) : number.asText();
    }
}
