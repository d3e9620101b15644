package dev.sluice.rules.file;

import dev.sluice.rules.Metering;
import dev.sluice.rules.Resets;
import dev.sluice.rules.Rule;
import dev.sluice.rules.Terms;
import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.match.PathCase;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the {@code limits}, {@code cost} and {@code resets} of one rule and of its overrides.
 *
 * @param captures the attributes that the rule's path supplies
 */
record TermsReader(
        MatchReader matches, Vocabulary vocabulary, Algorithm algorithm, Metering metering, Set<String> captures) {
    static final String COST_ENDS_METERING =
            "this cost replaces the count of tokens, however many a call uses; to charge more for a model, list it under prices and give the rule cost: price";

    private static final Pattern CAPITAL_M = Pattern.compile("[/\\d ]M\\b");

    Terms read(YamlMap rule) {
        long cost = costOfRule(rule.get("cost"));
        YamlValue calendar = rule.get("resets");
        Resets resets = calendar.isPresent() ? resets(calendar, Resets.NONE) : Resets.NONE;
        Terms terms = new Terms(limits(rule.get("limits")), cost, resets)
                .overriddenBy(rule.get("overrides").list().stream()
                        .map(override -> overrideInFile(override, resets))
                        .toList());
        boolean setsDay = resets.dayFrom() != null || resets.calendar().day() > 1;
        if (terms.windows().stream().noneMatch(QuotaCalendar::followsZone)) {
            calendar.warn(
                    "resets has no effect, because it moves only windows of whole hours, days, weeks or a month",
                    false);
        } else if (setsDay && !terms.windows().contains(Limit.MONTH)) {
            calendar.warn("day has no effect, because the rule has no limit per month", false);
        }
        return terms;
    }

    private Terms.Change overrideInFile(YamlValue override, Resets ofRule) {
        Terms.Change change = override(override, ofRule);
        if (change.cost() != null && metering.tokens()) {
            override.warn(COST_ENDS_METERING, true);
        }
        return change;
    }

    /** The override's {@code resets} keeps whichever of the zone and the day it leaves out from the rule's. */
    Terms.Change override(YamlValue override, Resets ofRule) {
        YamlMap parts =
                override.map("an override", "match", "limits", "cost", "resets").require("match");
        if (parts.has("match") && parts.entries().size() == 1) {
            override.mistake("an override needs \"limits\" or \"cost\", or \"resets\" on a fixed window");
        }
        if (metering.auto()) {
            override.mistake("a rule with limits: auto cannot have overrides; exempt requests with except");
        } else if (parts.has("cost") && metering.isBan()) {
            override.mistake("cost does not go with refused-by");
        }
        return new Terms.Change(
                matches.read(parts.get("match"), PathCase.AS_READ, captures),
                parts.has("limits") ? limits(parts.get("limits")) : null,
                parts.has("cost") ? Long.valueOf(cost(parts.get("cost"))) : null,
                parts.has("resets") ? resets(parts.get("resets"), ofRule) : null,
                Micros.NEVER);
    }

    private List<Limit> limits(YamlValue limits) {
        if (!limits.isPresent() || limits.says("unlimited")) {
            return List.of();
        } else if (metering.inFlight()) {
            long slots = metering.auto()
                    ? Limit.OPEN
                    : limits.named("an in-flight limit").number(0, 0, Limit.MAX_COUNT);
            return List.of(new Limit(slots, metering.slotMicros()));
        }
        List<Optional<Limit>> items = limits.parseAll(text -> limit(limits, text));
        return limits.attempt(List.of(), () -> Quantities.limits(items));
    }

    private Optional<Limit> limit(YamlValue limits, String text) {
        if (CAPITAL_M.matcher(text).find()) {
            limits.warn(
                    "M in " + Words.quote(text) + " means minutes; write m or minute for that, and month for a month",
                    false);
        }
        return Quantities.limitIfAny(text, algorithm, metering.isMoney());
    }

    private long costOfRule(YamlValue cost) {
        if (metering.reported()) {
            return Rule.REPORTED_COST;
        } else if (metering.isBan()) {
            return 0;
        }
        return metering.inFlight() && !cost.isPresent() ? 1 : cost(cost);
    }

    private static long cost(YamlValue cost) {
        if (cost.asTyped().matches("[A-Za-z]+")) {
            cost.mistake("cost must be a whole number, or for a whole rule reported, tokens or price, not "
                    + Words.quote(cost.asTyped()));
            return Rule.CALLERS_COST;
        }
        return cost.number(Rule.CALLERS_COST, 0, Limit.MAX_COUNT);
    }

    private Resets resets(YamlValue resets, Resets inherited) {
        YamlMap keys = resets.map("resets", "zone", "day");
        if (algorithm != Algorithm.FIXED_WINDOW) {
            resets.mistake("resets needs algorithm: fixed-window");
        }
        YamlValue zone = keys.get("zone");
        YamlValue day = keys.get("day");
        QuotaCalendar base = inherited.calendar();
        return new Resets(
                new QuotaCalendar(
                        zone.isMap() ? base.zone() : zone.parse(base.zone(), Resets::zone),
                        day.isMap() ? base.day() : day.parse(base.day(), Resets::day)),
                zone.isPresent() ? source(zone) : inherited.zoneFrom(),
                day.isPresent() ? source(day) : inherited.dayFrom());
    }

    /** The attribute in {@code {from: name}}, or null for a plain value. */
    private @Nullable String source(YamlValue value) {
        if (!value.isMap()) {
            return null;
        }
        String attribute =
                value.map(value.name(), "from").require("from").get("from").parse("", Vocabulary::name);
        vocabulary.use(value, attribute, captures);
        return attribute;
    }
}
