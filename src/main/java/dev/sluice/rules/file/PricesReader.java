package dev.sluice.rules.file;

import dev.sluice.rules.Overridable;
import dev.sluice.rules.Prices;
import dev.sluice.rules.match.PathCase;
import dev.sluice.support.time.Micros;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads the {@code prices} of a rules file. */
record PricesReader(YamlDocument document, MatchReader matches) {
    Prices read(@Nullable YamlNode list) {
        return new Prices(document.list(list).stream().map(this::entry).toList());
    }

    private Overridable.Case<Prices.Price> entry(YamlNode node) {
        Map<String, YamlNode> keys = document.map(node, "a price", "match", "input", "cached", "cache-write", "output");
        document.require(node, keys, "a price", "input", "output");
        long input = amount(keys, "input", 0);
        Prices.Price price = new Prices.Price(
                input, amount(keys, "cached", input), amount(keys, "cache-write", input), amount(keys, "output", 0));
        return new Overridable.Case<>(matches.read(keys.get("match"), PathCase.IGNORED, Set.of()), price, Micros.NEVER);
    }

    private long amount(Map<String, YamlNode> keys, String key, long otherwise) {
        return document.value(
                keys.get(key),
                key,
                otherwise,
                text -> Quantities.money("the price of a million tokens", text, Prices.Price.MAX));
    }
}
