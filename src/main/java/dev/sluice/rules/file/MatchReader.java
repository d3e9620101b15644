package dev.sluice.rules.file;

import dev.sluice.request.Request;
import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Match;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a {@code match} or an {@code except}. */
final class MatchReader {
    private static final Set<String> BUILT_IN = Set.of(
            Request.CLIENT,
            Request.IP,
            Request.METHOD,
            Request.PATH,
            Request.HOST,
            Request.API,
            Request.TIER,
            Request.REGION);

    private static final int SHOWN_VALUES = 10;

    private final YamlDocument document;
    private final Predicate<String> knownTier;

    MatchReader(YamlDocument document, Predicate<String> knownTier) {
        this.document = document;
        this.knownTier = knownTier;
    }

    Match read(@Nullable YamlNode node) {
        if (node == null) {
            return Match.ALL;
        }
        List<Condition> conditions = new ArrayList<>();
        StringJoiner text = new StringJoiner(" and ");
        document.map(node, "a match").forEach((attribute, values) -> {
            document.check(values, () -> attribute(attribute));
            List<String> listed = document.values(values, attribute, value -> checked(attribute, value));
            conditions.add(Condition.of(attribute, listed));
            text.add(attribute + " " + listed.stream().limit(SHOWN_VALUES).collect(Collectors.joining(", "))
                    + (listed.size() > SHOWN_VALUES ? " or " + (listed.size() - SHOWN_VALUES) + " more" : ""));
        });
        return new Match(conditions, text.toString());
    }

    /** Any name can be an attribute, but a built-in one in other letters would silently never be set. */
    static String attribute(String name) {
        String lower = name.toLowerCase(Locale.ROOT);
        if (!lower.equals(name) && (BUILT_IN.contains(lower) || lower.equals("global"))) {
            throw new BadInputException("write " + Words.quote(name) + " in lower case");
        } else if (name.contains(",")) {
            throw new BadInputException("write several attributes as a list, such as [client, api]");
        } else if (name.matches(".*[\\h\\p{Cf}].*")) {
            throw new BadInputException(
                    "the attribute " + Words.quote(name) + " has a space, or an invisible character, in it");
        }
        return name;
    }

    /** Checks values one by one, so that a mistake is reported on its own line. */
    private String checked(String attribute, String value) {
        if (attribute.equals(Request.TIER) && !value.equals("*") && !knownTier.test(value)) {
            throw new BadInputException(
                    "nothing sets the tier " + Words.quote(value) + "; add it to tiers (if only callers"
                            + " give it, with a match on that same tier), or name a header for tier");
        }
        Condition.of(attribute, List.of(value));
        return value;
    }
}
