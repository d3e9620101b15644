package dev.sluice.server.admin.report;

import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Tracks the nodes that recently left the fleet, so that the dashboard can say that their figures are missing. */
final class Departures {
    /** Matches the period that the list of most refused clients covers. */
    private static final long KEPT_SECONDS = 2L * History.SECONDS;

    private static final int MAX_KEPT = 50;

    private final Map<String, String> names = new HashMap<>();
    private volatile List<JsonObject> left = List.of();

    /**
     * Records which other nodes are present now. {@code nameOf} returns an empty name for a node that has not reported
     * yet. Call it from one thread only.
     */
    void follow(List<String> ids, UnaryOperator<String> nameOf, long nowSeconds) {
        Stream<JsonObject> gone = names.entrySet().stream()
                .filter(node -> !ids.contains(node.getKey()) && !node.getValue().isEmpty())
                .map(node -> JsonObject.of("id", node.getKey(), "name", node.getValue(), "at", nowSeconds));
        left = Stream.concat(gone, left.stream())
                .filter(node -> nowSeconds - node.getLong("at") < KEPT_SECONDS && !ids.contains(node.getString("id")))
                .limit(MAX_KEPT)
                .toList();
        names.keySet().retainAll(ids);
        ids.forEach(id -> names.compute(id, (same, name) -> name == null || name.isEmpty() ? nameOf.apply(id) : name));
    }

    List<JsonObject> left() {
        return left;
    }
}
