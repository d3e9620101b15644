package dev.sluice.rules.override;

import static dev.sluice.rules.override.StrictJson.JSON;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.file.OverrideReader;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One override. It never changes: it is only made and ended.
 *
 * @param definition its {@code match}, and its {@code limits}, {@code cost} or {@code resets}, as in a rules file
 */
public record StoredOverride(
        String id,
        String rule,
        Map<String, Object> definition,
        @Nullable String note,
        Instant createdAt,
        @Nullable Instant expiresAt) {

    private static final List<String> DEFINITION = List.of("match", "limits", "cost", "resets");
    private static final int MAX_NOTE_LENGTH = 500;

    /** Reads the body of a call to make an override. Throws {@link BadInputException}. */
    static StoredOverride requested(byte[] json, Attributes attributes, Instant now) {
        JsonNode body = StrictJson.body(json);
        if (!body.path("rule").isTextual()) {
            throw new BadInputException("Expected a JSON object with a \"rule\"");
        }
        body.fieldNames().forEachRemaining(field -> {
            if (!DEFINITION.contains(field) && !List.of("rule", "for", "note").contains(field)) {
                throw new BadInputException("Unknown field " + Words.quote(field)
                        + "; an override takes rule, match, limits, cost, resets, for and note");
            }
        });
        String note = body.path("note").textValue();
        if (body.hasNonNull("note") && (note == null || note.length() > MAX_NOTE_LENGTH)) {
            throw new BadInputException("note must be text of at most " + MAX_NOTE_LENGTH + " characters");
        }
        if (body.get("match") instanceof ObjectNode match) {
            match.properties().forEach(entry -> entry.setValue(storable(entry.getKey(), entry.getValue(), attributes)));
        }
        Instant end = body.hasNonNull("for")
                ? now.plus(OverrideReader.lifeMicros(body.get("for").asText()), ChronoUnit.MICROS)
                : null;
        return new StoredOverride(
                HexFormat.of().toHexDigits(new SecureRandom().nextLong()),
                body.get("rule").textValue(),
                definition(body),
                note,
                now,
                end);
    }

    private static JsonNode storable(String attribute, JsonNode value, Attributes attributes) {
        if (value.isArray()) {
            return JSON.createArrayNode()
                    .addAll(value.valueStream()
                            .map(item -> storable(attribute, item, attributes))
                            .toList());
        }
        if (attribute.equals(Request.IP) || attribute.equals(Request.REMOTE_ADDRESS)) {
            AddressRanges.checkStart(value.asText());
        }
        return value.isTextual() || value.isNumber()
                ? TextNode.valueOf(attributes.storable(attribute, value.asText()))
                : value;
    }

    private static Map<String, Object> definition(JsonNode json) {
        Map<String, Object> definition = new LinkedHashMap<>();
        DEFINITION.stream()
                .filter(json::hasNonNull)
                .forEach(field -> definition.put(field, JSON.convertValue(json.get(field), Object.class)));
        return definition;
    }

    /** Reads what {@link #toJson} wrote. */
    static StoredOverride fromJson(JsonNode json) {
        return new StoredOverride(
                json.required("id").asText(),
                json.required("rule").asText(),
                definition(json),
                json.path("note").textValue(),
                Instant.parse(json.required("createdAt").asText()),
                json.hasNonNull("expiresAt")
                        ? Instant.parse(json.get("expiresAt").asText())
                        : null);
    }

    public ObjectNode toJson() {
        ObjectNode json = JSON.createObjectNode().put("id", id).put("rule", rule);
        definition.forEach((field, value) -> json.set(field, JSON.valueToTree(value)));
        return json.put("note", note)
                .put("createdAt", createdAt.toString())
                .put("expiresAt", expiresAt == null ? null : expiresAt.toString());
    }

    /** The same override with another place in the order of precedence. It ends when it would have. */
    StoredOverride dated(Instant created) {
        return new StoredOverride(id, rule, definition, note, created, expiresAt);
    }

    /** Whether this says the same as an earlier override and lasts at least as long, as when a save that timed out is repeated. */
    boolean repeats(StoredOverride earlier) {
        return rule.equals(earlier.rule)
                && definition.equals(earlier.definition)
                && Objects.equals(note, earlier.note)
                && (expiresAt == null || (earlier.expiresAt != null && !expiresAt.isBefore(earlier.expiresAt)));
    }

    boolean hasExpired(Instant now) {
        return expiresAt != null && !now.isBefore(expiresAt);
    }
}
