package dev.sluice.rules.override;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The overrides that were made, and the ids of those that were ended early. Two lists merge by taking everything from
 * both, so any node can refill a store that has lost its data, and a stale copy cannot bring back what was ended.
 *
 * <p>The stored form is JSON Lines: {@code {"format":1}}, then a line for each override and for each ended id.
 */
record OverrideList(Map<String, StoredOverride> made, Map<String, Instant> ended) {
    static final OverrideList EMPTY = new OverrideList(Map.of(), Map.of());

    private static final ThrottledLog LOG = new ThrottledLog(OverrideList.class);
    private static final int FORMAT = 1;
    private static final int MAX_ENDED = 5_000;

    /** Skips a damaged line. Throws {@link BadInputException} for a newer format. */
    static OverrideList parse(String text) {
        Map<String, StoredOverride> made = new HashMap<>();
        Map<String, Instant> ended = new HashMap<>();
        for (String line : text.lines().toList()) {
            try {
                JsonNode json = StrictJson.JSON.readTree(line);
                if (json.path("format").asInt() > FORMAT) {
                    throw new BadInputException(
                            "the overrides have format " + json.get("format").asInt() + ", which needs a newer Sluice");
                } else if (json.has("ended")) {
                    ended.put(
                            json.get("ended").asText(),
                            Instant.parse(json.path("at").asText()));
                } else if (!json.has("format")) {
                    made.put(json.path("id").asText(), StoredOverride.fromJson(json));
                }
            } catch (BadInputException newerFormat) {
                throw newerFormat;
            } catch (IOException | IllegalArgumentException | DateTimeException e) {
                LOG.warn(() -> "A stored override is damaged and was skipped. The others were loaded");
            }
        }
        return new OverrideList(made, ended);
    }

    String text() {
        StringJoiner lines = new StringJoiner("\n", "", "\n");
        lines.add(StrictJson.JSON.createObjectNode().put("format", FORMAT).toString());
        newestFirst().forEach(override -> lines.add(override.toJson().toString()));
        new TreeMap<>(ended).forEach((id, at) -> lines.add(ending(id, at)));
        return lines.toString();
    }

    private static String ending(String id, Instant at) {
        return StrictJson.JSON
                .createObjectNode()
                .put("ended", id)
                .put("at", at.toString())
                .toString();
    }

    /** Everything from both lists, without what has ended or expired. */
    OverrideList merge(OverrideList other, Instant now) {
        Map<String, Instant> allEnded = new HashMap<>(ended);
        allEnded.putAll(other.ended);
        Map<String, StoredOverride> live = new HashMap<>(made);
        live.putAll(other.made);
        live.values().removeIf(override -> allEnded.containsKey(override.id()) || override.hasExpired(now));
        return new OverrideList(
                live,
                allEnded.entrySet().stream()
                        .sorted(Map.Entry.<String, Instant>comparingByValue()
                                .reversed()
                                .thenComparing(Map.Entry.comparingByKey()))
                        .limit(MAX_ENDED)
                        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    /**
     * A list remembers only so many endings. If the other list has reached that cap, and lacks an override that is older
     * than all of its endings, then that override was ended before them.
     */
    OverrideList withoutThoseEndedIn(OverrideList other) {
        if (other.ended.size() < MAX_ENDED) {
            return this;
        }
        Instant oldest = Collections.min(other.ended.values());
        Map<String, StoredOverride> kept = new HashMap<>(made);
        kept.values()
                .removeIf(override -> !other.made.containsKey(override.id())
                        && override.createdAt().isBefore(oldest));
        return new OverrideList(kept, ended);
    }

    boolean hasAllOf(OverrideList other) {
        return made.keySet().containsAll(other.made.keySet()) && ended.keySet().containsAll(other.ended.keySet());
    }

    /** An empty list must not touch {@link StoredOverride}, which needs Jackson, because limits from code do without that. */
    List<StoredOverride> newestFirst() {
        if (made.isEmpty()) {
            return List.of();
        }
        return made.values().stream()
                .sorted(Comparator.comparing(StoredOverride::createdAt)
                        .reversed()
                        .thenComparing(StoredOverride::id))
                .toList();
    }
}
