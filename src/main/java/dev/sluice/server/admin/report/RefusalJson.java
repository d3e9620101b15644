package dev.sluice.server.admin.report;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.engine.stats.RefusedRequest;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.override.StrictJson;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.JsonObject;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/** A refused request as JSON, for other nodes and for the dashboard. */
public final class RefusalJson {
    private RefusalJson() {}

    static JsonObject of(RefusedRequest refused) {
        JsonObject counters = new JsonObject();
        refused.counters().forEach((rule, key) -> counters.put(rule, key.toString()));
        return new JsonObject()
                .put("rule", refused.rule())
                .put("id", refused.id())
                .put("at", time(refused.atMicros()))
                .put("until", time(refused.untilMicros()))
                .put("attributes", new TreeMap<>(refused.attributes()))
                .put("likenesses", new TreeMap<>(refused.likenesses()))
                .put("cost", refused.cost() < 0 ? null : refused.cost())
                .put("counters", counters);
    }

    /** Throws {@link BadInputException} unless the text is what {@link #of} gives. */
    public static RefusedRequest parse(byte[] text) {
        return parse(StrictJson.body(text));
    }

    static RefusedRequest parse(JsonNode json) {
        Map<String, CounterKey> counters = new LinkedHashMap<>();
        texts(json.path("counters")).forEach((rule, id) -> counters.put(rule, CounterKey.parse(id)));
        if (!counters.containsKey(json.path("rule").asText())) {
            throw new BadInputException("Expected one of the results of a search for refusals");
        }
        return new RefusedRequest(
                json.path("rule").asText(),
                texts(json.path("attributes")),
                texts(json.path("likenesses")),
                counters,
                json.path("cost").asLong(-1),
                micros(json.path("at")),
                micros(json.path("until")));
    }

    private static Map<String, String> texts(JsonNode object) {
        Map<String, String> texts = new LinkedHashMap<>();
        object.properties()
                .forEach(field -> texts.put(field.getKey(), field.getValue().asText()));
        return texts;
    }

    private static String time(long micros) {
        return Instant.EPOCH.plus(micros, ChronoUnit.MICROS).toString();
    }

    private static long micros(JsonNode time) {
        try {
            return Instant.parse(time.asText()).toEpochMilli() * Micros.MILLI;
        } catch (DateTimeException | ArithmeticException e) {
            throw new BadInputException(Words.quote(time.asText()) + " is not a time");
        }
    }
}
