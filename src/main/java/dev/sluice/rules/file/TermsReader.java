package dev.sluice.rules.file;

import dev.sluice.rules.Metering;
import dev.sluice.rules.Resets;
import dev.sluice.rules.Rule;
import dev.sluice.rules.Terms;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.match.PathCase;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the {@code limits}, {@code cost} and {@code resets} of one rule and of its overrides.
 *
 * @param captures the attributes that the rule's path supplies
 */
record TermsReader(
        YamlDocument document,
        MatchReader matches,
        Vocabulary vocabulary,
        Algorithm algorithm,
        Metering metering,
        Set<String> captures) {
    static final String COST_ENDS_METERING =
            "this cost replaces the count of tokens, however many a call uses; to charge more for a model, list it under prices and give the rule cost: price";

    private static final Pattern CAPITAL_M = Pattern.compile("[/\\d ]M\\b");

    Terms read(Map<String, YamlNode> rule) {
        long cost = metering.reported()
                ? Rule.REPORTED_COST
                : metering.isBan() ? 0 : metering.inFlight() && !rule.containsKey("cost") ? 1 : cost(rule.get("cost"));
        YamlNode calendar = rule.get("resets");
        Resets resets = calendar == null ? Resets.NONE : resets(calendar, Resets.NONE);
        Terms terms = new Terms(limits(rule.get("limits")), cost, resets)
                .overriddenBy(document.list(rule.get("overrides")).stream()
                        .map(node -> overrideInFile(node, resets))
                        .toList());
        if (calendar != null && terms.windows().stream().noneMatch(QuotaCalendar::followsZone)) {
            document.warn(
                    calendar,
                    "resets has no effect, because it moves only windows of whole hours, days, weeks or a month",
                    false);
        } else if (calendar != null
                && (resets.dayFrom() != null || resets.calendar().day() > 1)
                && !terms.windows().contains(Limit.MONTH)) {
            document.warn(calendar, "day has no effect, because the rule has no limit per month", false);
        }
        return terms;
    }

    private Terms.Change overrideInFile(YamlNode node, Resets ofRule) {
        Terms.Change change = override(node, ofRule);
        if (change.cost() != null && metering.tokens()) {
            document.warn(node, COST_ENDS_METERING, true);
        }
        return change;
    }

    /** The override's {@code resets} keeps whichever of the zone and the day it leaves out from the rule's. */
    Terms.Change override(YamlNode node, Resets ofRule) {
        Map<String, YamlNode> parts = document.map(node, "an override", "match", "limits", "cost", "resets");
        document.require(node, parts, "an override", "match");
        YamlNode resets = parts.get("resets");
        if (parts.containsKey("match") && Stream.of("limits", "cost", "resets").noneMatch(parts::containsKey)) {
            document.mistake(node, "an override needs \"limits\" or \"cost\", or \"resets\" on a fixed window");
        }
        if (metering.auto()) {
            document.mistake(node, "a rule with limits: auto cannot have overrides; exempt requests with except");
        } else if (parts.containsKey("cost") && metering.isBan()) {
            document.mistake(node, "cost does not go with refused-by");
        }
        return new Terms.Change(
                matches.read(parts.get("match"), PathCase.AS_READ, captures),
                parts.containsKey("limits") ? limits(parts.get("limits")) : null,
                parts.containsKey("cost") ? Long.valueOf(cost(parts.get("cost"))) : null,
                resets == null ? null : resets(resets, ofRule),
                Micros.NEVER);
    }

    private List<Limit> limits(@Nullable YamlNode node) {
        if (node == null || MeteringReader.says(node, "unlimited")) {
            return List.of();
        } else if (metering.inFlight()) {
            long slots = metering.auto()
                    ? Limit.MAX_COUNT
                    : document.number(node, "an in-flight limit", 0, 0, Limit.MAX_COUNT);
            return List.of(new Limit(slots, metering.slotMicros()));
        }
        List<Optional<Limit>> items = document.values(node, "limits", text -> limit(node, text));
        return document.attempt(node, List.of(), () -> Quantities.limits(items));
    }

    private Optional<Limit> limit(YamlNode node, String text) {
        if (CAPITAL_M.matcher(text).find()) {
            document.warn(
                    node,
                    "M in " + Words.quote(text) + " means minutes; write m or minute for that, and month for a month",
                    false);
        }
        return Quantities.limitIfAny(text, algorithm, metering.isMoney());
    }

    private long cost(@Nullable YamlNode node) {
        if (node instanceof YamlNode.Scalar word && word.text().matches("[A-Za-z]+")) {
            document.mistake(
                    node,
                    "cost must be a whole number, or for a whole rule reported, tokens or price, not "
                            + Words.quote(word.text()));
            return Rule.CALLERS_COST;
        }
        return document.number(node, "cost", Rule.CALLERS_COST, 0, Limit.MAX_COUNT);
    }

    private Resets resets(YamlNode node, Resets inherited) {
        Map<String, YamlNode> keys = document.map(node, "resets", "zone", "day");
        if (algorithm != Algorithm.FIXED_WINDOW) {
            document.mistake(node, "resets needs algorithm: fixed-window");
        }
        YamlNode zone = keys.get("zone");
        YamlNode day = keys.get("day");
        QuotaCalendar base = inherited.calendar();
        return new Resets(
                new QuotaCalendar(
                        zone instanceof YamlNode.Mapping
                                ? base.zone()
                                : document.value(zone, "zone", base.zone(), Resets::zone),
                        day instanceof YamlNode.Mapping
                                ? base.day()
                                : document.value(day, "day", base.day(), Resets::day)),
                zone == null ? inherited.zoneFrom() : source(zone, "zone"),
                day == null ? inherited.dayFrom() : source(day, "day"));
    }

    /** The attribute in {@code {from: name}}, or null for a plain value. */
    private @Nullable String source(YamlNode node, String what) {
        if (!(node instanceof YamlNode.Mapping)) {
            return null;
        }
        Map<String, YamlNode> keys = document.map(node, what, "from");
        document.require(node, keys, what, "from");
        String attribute = document.value(keys.get("from"), "from", "", Vocabulary::name);
        vocabulary.use(node, attribute, captures);
        return attribute;
    }
}
