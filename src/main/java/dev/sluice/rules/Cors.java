package dev.sluice.rules;

import dev.sluice.rules.match.Glob;
import dev.sluice.rules.request.CaseFolding;
import java.util.List;

/** The origins whose pages may read a refusal, and the built-in rule that bounds preflights. */
public record Cors(List<Glob> origins, Rule preflights) {
    public static final String RULE_NAME = "cors-preflight";

    public boolean allows(String origin) {
        String folded = CaseFolding.fold(origin);
        return origins.stream().anyMatch(allowed -> allowed.matches(folded));
    }
}
