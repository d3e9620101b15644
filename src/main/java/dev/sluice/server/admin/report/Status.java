package dev.sluice.server.admin.report;

import dev.sluice.engine.stats.Outcome;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.StoreHealth;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds up the reports of several nodes. Their series all end at the present, so the nodes' clocks need not agree. */
final class Status {
    private static final long MISSED_WITHIN_SECONDS = 30;

    private Status() {}

    /** The first report is this node's own. With {@code node} given, only that node's report is counted. */
    static JsonObject of(List<JsonObject> all, @Nullable String node, @Nullable Fleet fleet) {
        List<JsonObject> reports = all.stream()
                .filter(report -> node == null || node.equals(report.getString("id")))
                .toList();
        List<JsonObject> nodes = all.stream()
                .map(report -> node(report, all))
                .sorted(Comparator.comparing(report -> report.getString("name")))
                .toList();
        List<JsonObject> left = merged(all, "left", (first, later) -> first, "id").stream()
                .filter(gone -> all.stream().noneMatch(report -> replaces(report, gone)))
                .toList();
        JsonObject inForce =
                node == null || reports.isEmpty() ? null : reports.get(0).getJsonObject("inForce");
        JsonObject status = new JsonObject()
                .put("self", all.get(0).getString("id"))
                .put("nodes", nodes)
                .put("left", left)
                .put("inForce", inForce)
                .put("store", fleet == null ? null : store(fleet))
                .put("rules", merged(reports, "rules", Status::addTraffic, "digest", "name"))
                .put("mostRefused", merged(reports, "mostRefused", Status::addRefusals, "id", "shadow", "rule"));
        for (String figure :
                List.of("counters", "usedBytes", "budgetBytes", "waiting", "failures", "unmatched", "remembered")) {
            long sum = reports.stream()
                    .mapToLong(report -> report.getLong(figure, 0L))
                    .sum();
            status.put(figure, sum);
        }
        return status;
    }

    /** Whether the node is the one that left, started again. It has a new id then, and may be back before the old one is missed. */
    private static boolean replaces(JsonObject report, JsonObject gone) {
        return report.getString("name").equals(gone.getString("name"))
                && report.getLong("startedAt", 0L) > gone.getLong("at") - MISSED_WITHIN_SECONDS;
    }

    /** Summarizes one node. The defaults are for nodes of an earlier version, during an upgrade. */
    private static JsonObject node(JsonObject report, List<JsonObject> all) {
        Long ownRules = all.get(0).getLong("fileDigest");
        String name = report.getString("name");
        long namesakes = all.stream()
                .filter(other -> other.getString("name").equals(name))
                .count();
        JsonObject inForce = report.getJsonObject("inForce");
        return new JsonObject()
                .put("id", report.getString("id"))
                .put("name", namesakes > 1 ? name + " (" + report.getString("id") + ")" : name)
                .put("region", report.getString("region"))
                .put("startedAt", report.getLong("startedAt"))
                .put("memoryUsed", report.getDouble("usedBytes") / report.getDouble("budgetBytes"))
                .put("otherRules", !report.getLong("fileDigest", ownRules).equals(ownRules))
                .put("editFailed", report.getBoolean("editFailed", false))
                .put("failedReload", inForce == null ? null : inForce.getJsonObject("failedReload"))
                .put("otherToken", report.getBoolean("otherToken", false))
                .put("hasToken", report.getBoolean("hasToken", true));
    }

    /** Joins the reports' lists of this name, and adds up the items that agree in all the {@code keys}. */
    private static List<JsonObject> merged(
            List<JsonObject> reports, String list, BinaryOperator<JsonObject> sum, String... keys) {
        Map<List<Object>, JsonObject> items = new LinkedHashMap<>();
        for (JsonObject report : reports) {
            for (Object each : report.getJsonArray(list, new JsonArray())) {
                JsonObject item = (JsonObject) each;
                items.merge(Stream.of(keys).map(item::getValue).toList(), item, sum);
            }
        }
        return List.copyOf(items.values());
    }

    private static JsonObject addRefusals(JsonObject one, JsonObject other) {
        return one.put("refused", one.getLong("refused") + other.getLong("refused"));
    }

    private static JsonObject addTraffic(JsonObject one, JsonObject other) {
        JsonObject totals = one.getJsonObject("totals");
        JsonObject series = one.getJsonObject("series");
        JsonObject otherTotals = other.getJsonObject("totals");
        JsonObject otherSeries = other.getJsonObject("series");
        for (Outcome outcome : History.OUTCOMES) {
            String label = outcome.label();
            totals.put(label, totals.getLong(label) + otherTotals.getLong(label));
            series.put(label, addSeries(series.getJsonArray(label), otherSeries.getJsonArray(label)));
        }
        return one;
    }

    private static List<Long> addSeries(JsonArray one, JsonArray other) {
        int length = Math.max(one.size(), other.size());
        return IntStream.range(0, length)
                .mapToObj(i -> fromEnd(one, length - i) + fromEnd(other, length - i))
                .toList();
    }

    private static long fromEnd(JsonArray series, int steps) {
        return steps > series.size() ? 0 : series.getLong(series.size() - steps);
    }

    private static JsonObject store(Fleet fleet) {
        StoreHealth health = fleet.health();
        List<JsonObject> servers = health.servers().stream()
                .map(server -> new JsonObject()
                        .put("address", server.address())
                        .put("fault", server.fault())
                        .put("evictionPolicy", server.evictionPolicy())
                        .put("evicts", server.evicts())
                        .put("memoryUsed", server.memoryUsed()))
                .toList();
        return JsonObject.of(
                "product", health.product(), "nodes", fleet.nodes(), "share", fleet.share(), "servers", servers);
    }
}
