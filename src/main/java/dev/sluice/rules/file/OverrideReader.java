package dev.sluice.rules.file;

import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Terms;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads an override that is not in a file, exactly as it would be read in one. Each method throws {@link BadInputException}. */
public final class OverrideReader {
    private static final long MAX_LIFE_MICROS = 3_660 * Micros.DAY;

    private OverrideReader() {}

    /** {@code definition} is made of maps, lists and plain values. What would be a warning in a file is a mistake here. */
    public static RuleSet.Addition read(RuleSet rules, String name, Map<String, Object> definition) {
        Rule rule = rules.rule(name);
        RuleSet.Usage usage = rules.usage();
        YamlDocument document = new YamlDocument("", new HeapUse(Long.MAX_VALUE));
        Vocabulary vocabulary = new Vocabulary(
                document,
                Stream.concat(usage.attributes().stream(), usage.declared().stream())
                        .toList());
        MatchReader matches = new MatchReader(document, rules.attributes(), vocabulary);
        matches.restrictTiers(usage.tiers());
        Set<String> captures = rule.scope().match().captures();
        TermsReader terms =
                new TermsReader(document, matches, vocabulary, rule.spec().algorithm(), rule.metering(), captures);

        try {
            Terms.Change change =
                    terms.override(node(definition), rule.terms().resets().base());
            document.failOnMistakes();
            if (!document.warnings().isEmpty()) {
                throw mistake(document.warnings().get(0).text());
            }
            return new RuleSet.Addition(name, change, matches.usage());
        } catch (InvalidRulesException e) {
            throw mistake(e.mistakes().get(0));
        }
    }

    /** Checks an override that is about to be made. This is stricter than {@link #read}, which must accept those that are stored. */
    public static void checkNew(RuleSet rules, String name, Map<String, Object> definition) {
        if (read(rules, name, definition).change().cost() != null
                && rules.rule(name).metering().tokens()) {
            throw new BadInputException(TermsReader.COST_ENDS_METERING);
        }
    }

    private static BadInputException mistake(String withPosition) {
        return new BadInputException(withPosition.replaceFirst("^:1: (warning: )?", ""));
    }

    private static YamlNode node(@Nullable Object value) {
        if (value instanceof Map<?, ?> map) {
            return new YamlNode.Mapping(
                    0,
                    map.entrySet().stream()
                            .flatMap(entry -> Stream.of(node(entry.getKey()), node(entry.getValue())))
                            .toList());
        }
        return value instanceof List<?> list
                ? new YamlNode.Sequence(
                        0, list.stream().map(OverrideReader::node).toList())
                : new YamlNode.Scalar(0, Objects.toString(value, ""));
    }

    /** How long an override lasts, such as {@code 7d}. */
    public static long lifeMicros(String text) {
        if (text.strip().matches("\\d* ?M")) {
            throw new BadInputException("for: " + Words.quote(text)
                    + " could be minutes or months; write minutes as 1m, and a month as 30d");
        }
        return Quantities.durationMicros("for", text, MAX_LIFE_MICROS);
    }
}
