package dev.sluice.rules.file;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.NamedValues;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Fingerprint;
import dev.sluice.rules.match.Glob;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.MatchIndex;
import dev.sluice.rules.match.PathCase;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a {@code match} or an {@code except}. */
final class MatchReader {
    private static final int SHOWN_VALUES = 10;

    // What the parts of a match take in the new rules and in the previous ones.
    private static final int CONDITION_BYTES = 400;
    private static final int RANGE_BYTES = 120;
    private static final int PATTERN_BYTES = 100;
    private static final int INDEX_KEY_BYTES = 250;

    private record Mention(int line, String attribute, List<String> values) {}

    private final List<Mention> mentions = new ArrayList<>();
    private final Attributes attributes;
    private final Vocabulary vocabulary;
    private final List<String> pathsAsRead = new ArrayList<>();
    private @Nullable Set<String> tiers;

    MatchReader(Attributes attributes, Vocabulary vocabulary) {
        this.attributes = attributes;
        this.vocabulary = vocabulary;
    }

    /** From now on, a match may name only these tiers. */
    void restrictTiers(@Nullable Set<String> names) {
        tiers = names;
    }

    /** {@code captures} has the attributes that the rule's own path supplies. */
    Match read(YamlValue match, PathCase pathCase, Set<String> captures) {
        if (!match.isPresent()) {
            return Match.ALL;
        }
        List<Condition> conditions = new ArrayList<>();
        StringJoiner text = new StringJoiner(" and ");
        match.map("a match").forEach((typed, values) -> {
            String attribute = Vocabulary.name(typed);
            vocabulary.use(values, attribute, captures);
            values.takes(CONDITION_BYTES);
            if (values.says("absent", "true")) {
                conditions.add(new Condition.Presence(attribute, false));
                text.add("no " + attribute);
                return;
            }
            List<String> listed = values.named(attribute).parseAll(value -> checked(attribute, value));
            listed.forEach(value -> values.takes(bytes(attribute, value, listed.size())));
            conditions.add(
                    Condition.of(attribute, captures.contains(attribute) ? withFolded(listed) : listed, pathCase));
            mention(values, attribute, listed);
            if (attribute.equals(Request.PATH) && pathCase == PathCase.AS_READ) {
                pathsAsRead.addAll(listed);
            }
            text.add(attribute + " " + shown(attribute, listed));
        });
        return new Match(conditions, text.toString());
    }

    /** A path supplies its segments in lower case, so a value with capitals would never match one. */
    private static List<String> withFolded(List<String> values) {
        return values.stream()
                .flatMap(value ->
                        Fingerprint.isOne(value) ? Stream.of(value) : Stream.of(value, CaseFolding.fold(value)))
                .distinct()
                .toList();
    }

    /** Each segment of a path is a pattern. The values of a short list are also keys of an index. */
    private static long bytes(String attribute, String value, int listed) {
        long patterns = value.chars()
                .filter(c -> c == '*' || (c == '/' && attribute.equals(Request.PATH)))
                .count();
        return (patterns == 0 ? 0 : patterns + 1) * PATTERN_BYTES
                + (attribute.equals(Request.IP) ? RANGE_BYTES : 0)
                + (listed <= MatchIndex.MAX_KEYS ? INDEX_KEY_BYTES : 0);
    }

    /** Notes that the file names these values here. */
    void mention(YamlValue place, String attribute, List<String> values) {
        if (attributes.isVerified(attribute)) {
            mentions.add(new Mention(place.line(), attribute, values));
        }
    }

    private String shown(String attribute, List<String> values) {
        String rest = values.size() > SHOWN_VALUES ? " or " + (values.size() - SHOWN_VALUES) + " more" : "";
        return values.stream()
                .limit(SHOWN_VALUES)
                .map(value -> shown(attribute, value))
                .collect(Collectors.joining(", ", "", rest));
    }

    private String shown(String attribute, String value) {
        if (Fingerprint.isOne(value)) {
            return Fingerprint.hint(value);
        }
        return value.equals("*") ? value : attributes.shown(attribute, value);
    }

    /** The normal form of a value. Values are checked one by one, so that a mistake is reported on its own line. */
    private String checked(String attribute, String typed) {
        if (Fingerprint.isOne(typed)) {
            return typed;
        }
        String value = attributes.normalize(attribute, typed);
        if (attribute.equals(Request.TIER)
                && !value.equals("*")
                && tiers != null
                && tiers.stream().noneMatch(new Glob(value)::matches)) {
            throw new BadInputException(
                    "nothing sets the tier " + Words.quote(value) + "; add it to tiers, or name a header for tier."
                            + " If only callers give it, add it to tiers with a match on that same tier");
        } else if (Attributes.BUILT_IN.contains(attribute) && !attribute.equals(Request.CLIENT)) {
            Condition.of(attribute, List.of(value), PathCase.IGNORED);
        }
        return value;
    }

    RuleSet.Usage usage() {
        Map<String, List<String>> named = mentions.stream()
                .sorted(Comparator.comparingInt(Mention::line))
                .collect(Collectors.groupingBy(
                        Mention::attribute,
                        Collectors.flatMapping(mention -> mention.values().stream(), Collectors.toList())));
        return new RuleSet.Usage(vocabulary.used(), vocabulary.known(), pathsAsRead, tiers, new NamedValues(named));
    }
}
