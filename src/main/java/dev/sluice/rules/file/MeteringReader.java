package dev.sluice.rules.file;

import dev.sluice.rules.Metering;
import dev.sluice.rules.Overridable;
import dev.sluice.rules.Prices;
import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.PathCase;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Reads the file's {@code prices}, and the keys of a rule that say when it is charged: {@code algorithm: in-flight},
 * {@code count-when} and {@code cost: reported}.
 */
final class MeteringReader {
    private static final long DEFAULT_OUTPUT_TOKENS = 1_000;
    private static final long DEFAULT_TIMEOUT = 5 * Micros.MINUTE;
    private static final Set<String> KEYS_WITH_AUTO =
            Set.of("name", "match", "except", "per", "algorithm", "limits", "status", "message", "queue");

    /** Each rule that a ban names, and where. */
    private final Map<String, YamlValue> named = new LinkedHashMap<>();

    private final Prices prices;

    MeteringReader(Prices prices) {
        this.prices = prices;
    }

    static Prices prices(YamlValue list, MatchReader matches) {
        List<Overridable.Case<Prices.Price>> cases = new ArrayList<>();
        for (YamlValue item : list.list()) {
            YamlMap keys = item.map("a price", "match", "input", "cached", "cache-write", "output")
                    .require("input", "output");
            long input = amount(keys.get("input"), 0);
            long cached = amount(keys.get("cached"), input);
            long cacheWrite = amount(keys.get("cache-write"), input);
            Prices.Price price = new Prices.Price(input, cached, cacheWrite, amount(keys.get("output"), 0));
            Match match = matches.read(keys.get("match"), PathCase.IGNORED, Set.of());
            cases.add(new Overridable.Case<>(match, price, Micros.NEVER));
        }
        return new Prices(cases);
    }

    private static long amount(YamlValue price, long otherwise) {
        return price.parse(
                otherwise, text -> Quantities.money("the price of a million tokens", text, Prices.Price.MAX));
    }

    Metering read(String name, YamlMap rule) {
        YamlValue counted =
                rule.get(rule.has("count-unless") && !rule.has("count-when") ? "count-unless" : "count-when");
        YamlValue refusers = refusers(rule.get("count-when"));
        boolean inFlight = rule.get("algorithm").says("in-flight");
        if (rule.get("limits").says("auto")) {
            return auto(rule, inFlight);
        }
        boolean priced = rule.get("cost").says("price");
        boolean tokens = priced || rule.get("cost").says("tokens");
        Metering metering = new Metering(
                inFlight ? Quantities.durationMicros(rule.get("timeout"), DEFAULT_TIMEOUT, Micros.DAY) : 0,
                false,
                tokens || rule.get("cost").says("reported"),
                tokens,
                priced ? prices : null,
                rule.get("estimate").number(tokens ? DEFAULT_OUTPUT_TOKENS : 1, 0, Limit.MAX_COUNT),
                counted.isPresent() && !refusers.isPresent() ? OutcomesReader.read(counted) : null,
                refusedBy(name, refusers));
        checkCombination(rule, metering, counted.name());
        return metering.settlesLater() || metering.isBan() ? metering : Metering.AT_ONCE;
    }

    /** {@code counting} is {@code count-when} or {@code count-unless}. */
    private void checkCombination(YamlMap rule, Metering metering, String counting) {
        boolean inFlight = metering.inFlight();
        boolean reported = metering.reported();
        boolean leased = rule.get("sync").says("lease");
        boolean unpriced = metering.isMoney() && prices.describe().findAny().isEmpty();
        String cost =
                "cost: " + (reported ? CaseFolding.fold(rule.get("cost").text().strip()) : "reported");
        rule.forbid("count-unless", rule.has("count-when"), "a rule has either count-when or count-unless");
        rule.forbid("cost", metering.isBan(), "cost does not go with refused-by");
        rule.forbid("queue", metering.isBan(), "queue does not go with refused-by");
        rule.forbid("sync", metering.isBan() && leased, "sync: lease does not go with refused-by");
        rule.forbid("cost", unpriced, "cost: price needs a list of prices at the top of the file");
        rule.forbid("timeout", !inFlight, "timeout needs algorithm: in-flight");
        rule.forbid("estimate", !reported, "estimate needs cost: reported, tokens or price");
        rule.forbid(counting, inFlight, counting + " does not go with algorithm: in-flight");
        rule.forbid("cost", inFlight && reported, cost + " does not go with algorithm: in-flight");
        rule.forbid(
                "sync",
                (inFlight || reported) && leased,
                "sync: lease does not go with algorithm: in-flight or " + cost);
        rule.forbid(
                "shadow",
                metering.settlesLater() && rule.get("shadow").flag(),
                "a shadow rule is never settled, so it cannot have algorithm: in-flight, " + counting + " or " + cost);
    }

    private static Metering auto(YamlMap rule, boolean inFlight) {
        boolean global = rule.get("per").says("global");
        rule.forbid("limits", !inFlight || !global, "limits: auto needs algorithm: in-flight and per: global");
        for (String key : rule.entries().keySet()) {
            rule.forbid(key, !KEYS_WITH_AUTO.contains(key), key + " does not go with limits: auto");
        }
        return Metering.AUTO;
    }

    /** The value of {@code refused-by}, which is present if the rule is a ban. */
    private static YamlValue refusers(YamlValue countWhen) {
        YamlMap keys = countWhen.mapIfAny("count-when");
        keys.forbid("refused-by", keys.entries().size() > 1, "count-when needs either an outcome or \"refused-by\"");
        return keys.get("refused-by");
    }

    private Set<String> refusedBy(String ban, YamlValue refusers) {
        List<String> rules = refusers.texts();
        rules.forEach(rule -> named.putIfAbsent(rule, refusers));
        if (rules.contains(ban)) {
            refusers.mistake("a rule cannot count its own refusals");
        }
        return Set.copyOf(rules);
    }

    /** Call this once all the rules have been read. */
    void checkThatNamedRulesAreAmong(Set<String> rules) {
        named.forEach((rule, place) -> {
            if (!rules.contains(rule)) {
                place.mistake("no rule is named " + Words.quote(rule));
            }
        });
    }
}
