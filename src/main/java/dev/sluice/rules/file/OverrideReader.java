package dev.sluice.rules.file;

import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Terms;
import dev.sluice.rules.file.yaml.HeapBudget;
import dev.sluice.rules.file.yaml.YamlDocument;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.Map;
import java.util.Set;

/** Reads an override that is not in a file, exactly as it would be read in one. Each method throws {@link BadInputException}. */
public final class OverrideReader {
    private static final long MAX_LIFE_MICROS = 3_660 * Micros.DAY;

    private OverrideReader() {}

    /** {@code definition} is made of maps, lists and plain values. What would be a warning in a file is a mistake here. */
    public static RuleSet.Addition read(RuleSet rules, String name, Map<String, Object> definition) {
        Rule rule = rules.rule(name);
        RuleSet.Usage usage = rules.usage();
        YamlDocument document = new YamlDocument("", new HeapBudget(Long.MAX_VALUE), InvalidRulesException::new);
        Vocabulary vocabulary = new Vocabulary(usage.declared(), usage.attributes());
        MatchReader matches = new MatchReader(rules.attributes(), vocabulary);
        matches.restrictTiers(usage.tiers());
        Set<String> captures = rule.scope().match().captures();
        TermsReader terms = new TermsReader(matches, vocabulary, rule.spec().algorithm(), rule.metering(), captures);
        try {
            Terms.Change change = terms.override(
                    document.valueOf(0, definition), rule.terms().resets().base());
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

    /** How long an override lasts, such as {@code 7d}. */
    public static long lifeMicros(String text) {
        if (text.strip().matches("\\d* ?M")) {
            throw new BadInputException("for: " + Words.quote(text)
                    + " could be minutes or months; write minutes as 1m, and a month as 30d");
        }
        return Quantities.durationMicros("for", text, MAX_LIFE_MICROS);
    }
}
