package dev.sluice.server.decision;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.override.StrictJson;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the bodies of {@code /v1/check} and {@code /v1/settle}. Each method throws {@link BadInputException}. */
public final class CallJson {
    /** A request, and what its caller wants besides a verdict. */
    public record Check(Request request, boolean wantsPermit, long waitMicros) {}

    /** How the request behind a permit ended. */
    public record Settle(
            String permit, @Nullable Long cost, @Nullable Integer status) {}

    private CallJson() {}

    public static Check check(byte[] json) {
        Map<String, String> extras = new HashMap<>();
        Request request = RequestJson.read(json, (field, value) -> {
            extras.put(field, value);
            return field.equals("settle") || field.equals("waitMs");
        });
        if (extras.isEmpty()) {
            return new Check(request, false, 0);
        }
        String settle = extras.getOrDefault("settle", "null");
        if (!List.of("true", "false", "null").contains(settle)) {
            throw new BadInputException("settle must be true or false");
        }
        Long waitMillis = number("waitMs", extras.getOrDefault("waitMs", "null"), 0, Micros.HOUR / Micros.MILLI);
        return new Check(request, settle.equals("true"), waitMillis == null ? 0 : waitMillis * Micros.MILLI);
    }

    public static Settle settle(byte[] json) {
        JsonNode body = StrictJson.body(json);
        if (!body.path("permit").isTextual()) {
            throw new BadInputException("Expected a JSON object with a \"permit\"");
        }
        for (Map.Entry<String, JsonNode> field : body.properties()) {
            if (!List.of("permit", "cost", "status").contains(field.getKey())) {
                throw new BadInputException("Unknown field " + Words.quote(field.getKey()));
            }
        }
        Long status = number("status", String.valueOf(body.get("status")), 100, 599);
        return new Settle(
                body.get("permit").textValue(),
                number("cost", String.valueOf(body.get("cost")), 0, Limit.MAX_COUNT),
                status == null ? null : status.intValue());
    }

    private static @Nullable Long number(String field, String text, long min, long max) {
        return text.equals("null")
                ? null
                : RequestJson.whole(field, text.matches("\\d+(\\.\\d+)?") ? Double.parseDouble(text) : -1, min, max);
    }
}
