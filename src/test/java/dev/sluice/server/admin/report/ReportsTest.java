package dev.sluice.server.admin.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.http.HeaderWarnings;
import dev.sluice.node.Engine;
import dev.sluice.node.Storage;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.shared.Fleet;
import dev.sluice.support.time.ManualClock;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ReportsTest {
    private final Engine engine = new Engine(
            null,
            RuleSetReader.parse("rules: [{name: r, limits: 1/h}, {name: idle, match: {path: /idle}, limits: 1/h}]"),
            new Storage(1 << 20, new Fleet.Self(1, null, null), null, null),
            new Limiter.Options(null, 8, 0),
            new ManualClock(0));
    private final RulesView rules = new RulesView(engine, new HeaderWarnings());
    private final Reports reports = new Reports(engine, rules, "node", "token");

    @AfterEach
    void close() {
        engine.close();
    }

    private void secondWith(int requests) {
        for (int i = 0; i < requests; i++) {
            engine.limiter()
                    .decide(Request.EMPTY.with("client", "ana"), Asking.AT_ONCE)
                    .join();
        }
        reports.record();
    }

    private static String refusedSeries(JsonObject status) {
        JsonArray listed = new JsonObject(status.encode()).getJsonArray("rules");
        assertThat(listed).hasSize(1);
        return listed.getJsonObject(0)
                .getJsonObject("series")
                .getJsonArray("refused")
                .encode();
    }

    @Test
    void aRulesSeriesStartsAfreshWhenItIsEdited() {
        List.of(1, 3, 0, 2).forEach(this::secondWith);
        assertThat(refusedSeries(reports.status(null))).isEqualTo("[3,0,2]");

        engine.limiter().reload(RuleSetReader.parse("rules: [{name: r, limits: 0/h}]"));
        secondWith(4);
        assertThat(refusedSeries(reports.status(null))).isEqualTo("[4]");
    }

    @Test
    void theReportsOfTwoNodesAddUp() {
        List.of(3, 1).forEach(this::secondWith);
        JsonObject own = reports.status(null).put("id", "a").put("name", "a").put("fileDigest", 1);
        JsonObject other = new JsonObject(own.encode()).put("id", "b");

        JsonObject sum = Status.of(List.of(own, other), null, null);

        assertThat(refusedSeries(sum)).isEqualTo("[4,2]");
        assertThat(sum.getJsonArray("mostRefused").encode())
                .containsOnlyOnce("\"counter\":{\"client\":\"ana\"},\"refused\":6");
    }

    @Test
    void rulesAndRefusalsAreEncodedAsPlainJson() {
        secondWith(2);

        assertThat(rules.json().encode()).contains("\"per\":[\"client\"]", "\"limits\":[\"1/1h\"]", "\"prices\":[]");
        assertThat(reports.search("ana").encode()).contains("\"at\":\"1970-01-01T00:00:00Z\"", "\"client\":\"ana\"");
    }
}
