package dev.sluice.server.admin.report;

import dev.sluice.engine.node.Engine;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Leaves this node's report in the shared store once a second, and collects those of the other nodes. A report has the
 * whole history only while someone has a dashboard open. Sharing and collecting both block.
 */
public final class Reports {
    private static final ThrottledLog LOG = new ThrottledLog(Reports.class);
    private static final String WATCHED = "watched";
    private static final String REPORT = "report:";
    private static final int LIFE_SECONDS = 5;

    private final Engine engine;
    private final History history;
    private final NodeReport own;
    private final @Nullable NameCipher cipher;

    /** {@code name} is what the dashboard calls this node. A node without a token tracks no names. */
    public Reports(Engine engine, String name, @Nullable String token) {
        this.engine = engine;
        this.history = new History(engine.limiter().statistics());
        this.own = new NodeReport(engine, history, name);
        this.cipher = token == null ? null : new NameCipher(token);
    }

    /** Adds a second to the history. Give it another thread than {@link #share}, whose waits would stretch the seconds. */
    public void record() {
        history.tick();
    }

    /** To be called once a second, by one thread. */
    public void share() {
        Fleet fleet = engine.fleet();
        if (fleet == null || fleet.nodes() < 2) {
            return;
        }
        SharedValues values = fleet.backend().values();
        JsonObject report =
                own.figures(read(values, WATCHED).join().isEmpty() ? NodeReport.RECENT_SECONDS : History.SECONDS);
        JsonArray refused = own.mostRefused();
        try {
            report.put("sealed", cipher == null || refused.isEmpty() ? null : cipher.encrypt(refused.encode()));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
        put(values, REPORT + fleet.id(), report.encode());
    }

    /** The sum of all the nodes' reports, or the report of the node with this id. */
    public JsonObject status(@Nullable String node) {
        List<JsonObject> reports =
                new ArrayList<>(List.of(own.figures(History.SECONDS).put("mostRefused", own.mostRefused())));
        Fleet fleet = engine.fleet();
        if (fleet != null) {
            SharedValues values = fleet.backend().values();
            put(values, WATCHED, "yes");
            List<CompletableFuture<String>> others = fleet.otherIds().stream()
                    .map(id -> read(values, REPORT + id))
                    .toList();
            others.stream()
                    .map(CompletableFuture::join)
                    .filter(text -> !text.isEmpty())
                    .forEach(text -> {
                        try {
                            reports.add(unseal(new JsonObject(text)));
                        } catch (DecodeException e) {
                            LOG.warn(() ->
                                    "A node's report in the shared store is damaged, so the dashboard leaves it out");
                        }
                    });
        }
        return Status.of(reports, node, fleet).put("now", engine.clock().wallMicros() / Micros.SECOND);
    }

    private JsonObject unseal(JsonObject report) {
        String sealed = report.getString("sealed");
        try {
            return report.put(
                    "mostRefused",
                    sealed == null || cipher == null ? new JsonArray() : new JsonArray(cipher.decrypt(sealed)));
        } catch (GeneralSecurityException e) {
            LOG.warn(() -> "The dashboard cannot show the clients of a node that has another sluice.admin-token");
            return report.put("mostRefused", new JsonArray());
        }
    }

    /** The text is empty if there is none, or the store is away. */
    private static CompletableFuture<String> read(SharedValues values, String name) {
        return StoreUnavailableException.orElse(
                values.read(name, SharedValues.Value.ABSENT).thenApply(SharedValues.Value::text), "");
    }

    private static void put(SharedValues values, String name, String text) {
        LOG.watch(
                StoreUnavailableException.tolerate(values.put(name, text, LIFE_SECONDS)),
                "A report could not be shared");
    }
}
