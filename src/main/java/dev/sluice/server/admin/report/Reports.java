package dev.sluice.server.admin.report;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.node.Engine;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Publishes this node's report to the shared store once a second, and collects the other nodes' reports. A report
 * includes the full history and the rules only while someone has a dashboard open. Publishing and collecting both
 * block.
 */
public final class Reports {
    private static final ThrottledLog LOG = new ThrottledLog(Reports.class);
    private static final String WATCHED = "watched";
    private static final String REPORT = "report:";
    private static final int LIFE_SECONDS = 5;

    /** Caps the size of the rules so that the whole report fits in one Memcached item. */
    private static final int MAX_RULES_CHARS = 150_000;

    private static final int MAX_CLIENTS_CHARS = 100_000;

    private final Engine engine;
    private final History history;
    private final NodeReport own;
    private final RulesView rules;
    private final Departures departures = new Departures();
    private final @Nullable NameCipher cipher;

    /** {@code name} is what the dashboard calls this node. A node without a token tracks no names. */
    public Reports(Engine engine, RulesView rules, String name, @Nullable String token) {
        this.engine = engine;
        this.rules = rules;
        this.history = new History(engine.limiter().statistics());
        this.own = new NodeReport(engine, history, name);
        this.cipher = token == null ? null : new NameCipher(token);
    }

    /**
     * Adds a second to the history. Run it on a different thread from {@link #share}, which blocks and would delay the
     * samples.
     */
    public void record() {
        history.tick();
        engine.limiter().refusals().sweep();
    }

    /** Searches the refusals that all the nodes remember. Only a node with a token can do that. */
    public JsonObject search(String text) {
        return new RefusalSearch(engine, requireNonNull(cipher)).find(text);
    }

    /** To be called once a second, by one thread. */
    public void share() {
        Fleet fleet = engine.fleet();
        if (fleet == null) {
            return;
        }
        SharedValues values = fleet.backend().values();
        departures.follow(
                fleet.otherIds(),
                id -> parse(read(values, REPORT + id).join())
                        .map(report -> report.getString("name", ""))
                        .orElse(""),
                nowSeconds());
        if (fleet.nodes() < 2) {
            return;
        }
        boolean watched = !read(values, WATCHED).join().isEmpty();
        JsonObject report =
                figures(watched ? History.SECONDS : NodeReport.RECENT_SECONDS).put("hasToken", cipher != null);
        if (cipher != null) {
            JsonArray refused = fitting(own.mostRefused(), watched ? MAX_CLIENTS_CHARS : MAX_CLIENTS_CHARS / 10);
            report.put("sealed", cipher.encrypt(refused.encode()));
            report.put("sealedRules", watched ? cipher.encrypt(rulesThatFit()) : null);
            new RefusalSearch(engine, cipher).answer(fleet);
        }
        put(values, REPORT + fleet.id(), report.encode());
    }

    /** As many of the first items as fit in this many characters. */
    static JsonArray fitting(Stream<JsonObject> items, int maxChars) {
        AtomicInteger chars = new AtomicInteger();
        return new JsonArray(
                items.takeWhile(item -> chars.addAndGet(item.encode().length()) <= maxChars)
                        .toList());
    }

    private JsonObject figures(int seconds) {
        return own.figures(seconds).put("left", departures.left());
    }

    private String rulesThatFit() {
        String text = rules.json(History.MAX_RULES).encode();
        return text.length() <= MAX_RULES_CHARS ? text : rules.json(0).encode();
    }

    /** The sum of all the nodes' reports, or the report of the node with this id. */
    public JsonObject status(@Nullable String node) {
        List<JsonObject> reports = new ArrayList<>();
        reports.add(figures(History.SECONDS).put("mostRefused", fitting(own.mostRefused(), MAX_CLIENTS_CHARS)));
        Fleet fleet = engine.fleet();
        if (fleet != null) {
            SharedValues values = fleet.backend().values();
            put(values, WATCHED, "yes");
            List<CompletableFuture<String>> others = fleet.otherIds().stream()
                    .map(id -> read(values, REPORT + id))
                    .toList();
            others.forEach(text -> parse(text.join()).map(this::unseal).ifPresent(reports::add));
        }
        return Status.of(reports, node, fleet).put("now", nowSeconds());
    }

    private long nowSeconds() {
        return engine.clock().wallMicros() / Micros.SECOND;
    }

    private static Optional<JsonObject> parse(String text) {
        try {
            return text.isEmpty() ? Optional.empty() : Optional.of(new JsonObject(text));
        } catch (DecodeException e) {
            LOG.warn(() -> "A node's report in the shared store is damaged, so the dashboard leaves it out");
            return Optional.empty();
        }
    }

    private JsonObject unseal(JsonObject report) {
        String sealed = requireNonNullElse(report.getString("sealed"), "");
        NameCipher key = requireNonNull(cipher);
        Optional<String> refused = key.decrypt(sealed);
        Optional<String> inForce = key.decrypt(requireNonNullElse(report.getString("sealedRules"), ""));
        return report.put("otherToken", refused.isEmpty() && !sealed.isEmpty())
                .put("mostRefused", new JsonArray(refused.orElse("[]")))
                .put("inForce", inForce.map(JsonObject::new).orElse(null));
    }

    /** Reads a shared value. The result is empty if the value is absent or the store is unavailable. */
    static CompletableFuture<String> read(SharedValues values, String name) {
        return StoreUnavailableException.orElse(
                values.read(name, SharedValues.Value.ABSENT).thenApply(SharedValues.Value::text), "");
    }

    static void put(SharedValues values, String name, String text) {
        LOG.watch(
                StoreUnavailableException.tolerate(values.put(name, text, LIFE_SECONDS)),
                "A report could not be shared");
    }
}
