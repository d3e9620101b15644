package dev.sluice.rules.file;

import dev.sluice.rules.Metering;
import dev.sluice.rules.Prices;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads the keys of a rule that say when it is charged: {@code algorithm: in-flight}, {@code count-when} and {@code cost: reported}. */
final class MeteringReader {
    private static final long DEFAULT_OUTPUT_TOKENS = 1_000;
    private static final long DEFAULT_TIMEOUT = 5 * Micros.MINUTE;

    private static final Set<String> KEYS_WITH_AUTO =
            Set.of("name", "match", "except", "per", "algorithm", "limits", "status", "message", "queue");

    private final YamlDocument document;

    /** Each rule that a ban names, and where. */
    private final Map<String, YamlNode> named = new LinkedHashMap<>();

    private final Prices prices;

    MeteringReader(YamlDocument document, Prices prices) {
        this.prices = prices;
        this.document = document;
    }

    Metering read(String name, Map<String, YamlNode> keys) {
        String counting = keys.containsKey("count-when") ? "count-when" : "count-unless";
        YamlNode counted = keys.get(counting);
        YamlNode refusers = refusers(keys.get("count-when"));
        boolean inFlight = says(keys.get("algorithm"), "in-flight");
        boolean priced = says(keys.get("cost"), "price");
        boolean tokens = priced || says(keys.get("cost"), "tokens");
        boolean reported = tokens || says(keys.get("cost"), "reported");
        String cost = priced ? "cost: price" : tokens ? "cost: tokens" : "cost: reported";
        if (says(keys.get("limits"), "auto")) {
            return auto(keys, inFlight);
        }
        Metering metering = new Metering(
                inFlight ? timeoutMicros(keys) : 0,
                false,
                reported,
                tokens,
                priced ? prices : null,
                document.number(
                        keys.get("estimate"), "estimate", tokens ? DEFAULT_OUTPUT_TOKENS : 1, 0, Limit.MAX_COUNT),
                counted == null || refusers != null ? null : new OutcomesReader(document).read(counting, counted),
                refusedBy(name, refusers));
        forbid(keys, "count-unless", keys.containsKey("count-when"), "a rule has either count-when or count-unless");
        for (String key : List.of("cost", "queue")) {
            forbid(keys, key, metering.isBan(), key + " does not go with refused-by");
        }
        forbid(
                keys,
                "sync",
                metering.isBan() && says(keys.get("sync"), "lease"),
                "sync: lease does not go with refused-by");
        forbid(
                keys,
                "cost",
                priced && prices.describe().findAny().isEmpty(),
                "cost: price needs a list of prices at the top of the file");
        forbid(keys, "timeout", !inFlight, "timeout needs algorithm: in-flight");
        forbid(keys, "estimate", !reported, "estimate needs cost: reported, tokens or price");
        forbid(keys, counting, inFlight, counting + " does not go with algorithm: in-flight");
        forbid(keys, "cost", inFlight && reported, cost + " does not go with algorithm: in-flight");
        forbid(
                keys,
                "sync",
                (inFlight || reported) && says(keys.get("sync"), "lease"),
                "sync: lease does not go with algorithm: in-flight or " + cost);
        forbid(
                keys,
                "shadow",
                metering.settlesLater() && document.flag(keys.get("shadow"), "shadow"),
                "a shadow rule is never settled, so it cannot have algorithm: in-flight, "
                        + (counted == null ? "count-when" : counting) + " or " + cost);
        return metering.settlesLater() || metering.isBan() ? metering : Metering.AT_ONCE;
    }

    private Metering auto(Map<String, YamlNode> keys, boolean inFlight) {
        forbid(
                keys,
                "limits",
                !inFlight || !says(keys.get("per"), "global"),
                "limits: auto needs algorithm: in-flight and per: global");
        for (String key : keys.keySet()) {
            forbid(keys, key, !KEYS_WITH_AUTO.contains(key), key + " does not go with limits: auto");
        }
        return Metering.AUTO;
    }

    /** How long a slot of an in-flight rule lasts if nobody releases it. */
    private long timeoutMicros(Map<String, YamlNode> rule) {
        return document.value(
                rule.get("timeout"),
                "timeout",
                DEFAULT_TIMEOUT,
                text -> Quantities.durationMicros("timeout", text, Micros.DAY));
    }

    private void forbid(Map<String, YamlNode> keys, String key, boolean wrong, String cause) {
        YamlNode node = keys.get(key);
        if (wrong && node != null) {
            document.mistake(node, cause);
        }
    }

    static boolean says(@Nullable YamlNode node, String word) {
        return node instanceof YamlNode.Scalar scalar && scalar.text().strip().equalsIgnoreCase(word);
    }

    /** The value of {@code refused-by}, if the rule is a ban. */
    private @Nullable YamlNode refusers(@Nullable YamlNode countWhen) {
        Map<String, YamlNode> keys =
                countWhen instanceof YamlNode.Mapping ? document.map(countWhen, "count-when") : Map.of();
        forbid(keys, "refused-by", keys.size() > 1, "count-when needs either an outcome or \"refused-by\"");
        return keys.get("refused-by");
    }

    private Set<String> refusedBy(String ban, @Nullable YamlNode node) {
        if (node == null) {
            return Set.of();
        }
        Set<String> rules = Set.copyOf(document.values(node, "refused-by", text -> text));
        rules.forEach(rule -> named.putIfAbsent(rule, node));
        if (rules.contains(ban)) {
            document.mistake(node, "a rule cannot count its own refusals");
        }
        return rules;
    }

    /** Call this once all the rules have been read. */
    void checkThatNamedRulesAreAmong(Set<String> rules) {
        named.forEach((rule, node) -> {
            if (!rules.contains(rule)) {
                document.mistake(node, "no rule is named " + Words.quote(rule));
            }
        });
    }
}
