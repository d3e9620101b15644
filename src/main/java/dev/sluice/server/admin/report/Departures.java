package dev.sluice.server.admin.report;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The nodes that have left the fleet lately. Their figures went with them, and the dashboard must say so. */
final class Departures {
    /** The most refused clients go back this far. */
    private static final long KEPT_SECONDS = 2L * History.SECONDS;

    private static final int MAX_KEPT = 50;

    private final Map<String, String> names = new HashMap<>();
    private volatile List<JsonObject> left = List.of();

    /** Takes in the other nodes as they are now. {@code nameOf} gives an empty name if the node has yet to report. It is for one thread. */
    void follow(List<String> ids, UnaryOperator<String> nameOf, long nowSeconds) {
        Stream<JsonObject> gone = names.entrySet().stream()
                .filter(node -> !ids.contains(node.getKey()) && !node.getValue().isEmpty())
                .map(node -> new JsonObject()
                        .put("id", node.getKey())
                        .put("name", node.getValue())
                        .put("at", nowSeconds));
        left = Stream.concat(gone, left.stream())
                .filter(node -> nowSeconds - node.getLong("at") < KEPT_SECONDS && !ids.contains(node.getString("id")))
                .limit(MAX_KEPT)
                .toList();
        names.keySet().retainAll(ids);
        ids.forEach(id -> names.compute(id, (same, name) -> name == null || name.isEmpty() ? nameOf.apply(id) : name));
    }

    JsonArray json() {
        return new JsonArray(left);
    }
}
