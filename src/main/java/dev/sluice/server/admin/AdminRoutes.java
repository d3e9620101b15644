package dev.sluice.server.admin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.Explainer;
import dev.sluice.engine.Explanation;
import dev.sluice.engine.Limiter;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.http.vertx.Answers;
import dev.sluice.http.vertx.VertxHeads;
import dev.sluice.node.Engine;
import dev.sluice.rules.identity.Credentials;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.server.admin.report.RefusalJson;
import dev.sluice.server.admin.report.Reports;
import dev.sluice.server.admin.report.RulesView;
import dev.sluice.server.decision.CallJson;
import dev.sluice.server.explain.ExplanationJson;
import dev.sluice.server.transport.RouterCall;
import dev.sluice.support.time.Micros;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.security.MessageDigest;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Serves everything under {@code /admin}. A single handler sees every path, however it is spelled, so none can bypass
 * the token check. Only the dashboard's static files need no token.
 */
public final class AdminRoutes {
    private static final String KNOWN_PATHS = "/admin/api/(rules|status|refusals|explain|counters)";
    private static final Problem NO_TOKEN = new Problem(401, "Send sluice.admin-token as a bearer token");
    private static final Problem GUESSING = new Problem(429, "Too many wrong tokens have come from this address");

    private final byte[] token;
    private final RulesView rules;
    private final Reports reports;
    private final Limiter limiter;
    private final Counters counters;
    private final OverrideRoutes overrides;
    private final Dashboard dashboard = new Dashboard();

    private final RequestReader reader;
    private final WrongTokens wrongTokens;

    public AdminRoutes(String token, Engine node, Reports reports, RequestReader reader, RulesView rules) {
        this.limiter = node.limiter();
        this.reader = reader;
        this.wrongTokens = new WrongTokens(node.clock());
        this.token = token.getBytes(UTF_8);
        this.reports = reports;
        this.counters = new Counters(node.limiter(), node.clock());
        this.overrides = new OverrideRoutes(node.overrides());
        this.rules = rules;
    }

    public void handle(RoutingContext http) {
        String path = http.normalizedPath().replaceFirst("/$", "");
        HttpServerResponse response =
                http.response().putHeader("Cache-Control", "no-store").putHeader("X-Content-Type-Options", "nosniff");
        boolean get = http.request().method().equals(HttpMethod.GET);
        if (get && dashboard.serve(path, response)) {
            return;
        }
        RequestHead head = VertxHeads.of(http.request());
        Address address = reader.address(head);
        long waitMicros = wrongTokens.waitMicros(address);
        if (waitMicros > 0) {
            Answers.send(GUESSING, response.putHeader("Retry-After", Long.toString(Micros.ceilSeconds(waitMicros))));
            return;
        } else if (!authorized(http.request())) {
            if (http.request().getHeader("Authorization") != null) {
                wrongTokens.add(address);
            }
            Answers.send(NO_TOKEN, response.putHeader("WWW-Authenticate", "Bearer"));
            return;
        }
        if (path.equals(OverrideRoutes.PATH) || path.startsWith(OverrideRoutes.PATH + "/")) {
            overrides.handle(http, head, path);
            return;
        }
        switch (http.request().method() + " " + path) {
            case "GET /admin/api/rules" -> offTheLoop(http, () -> rules.json().toBuffer());
            case "GET /admin/api/status" -> {
                String node = http.request().getParam("node");
                offTheLoop(http, () -> reports.status(node).toBuffer());
            }
            case "GET /admin/api/refusals" -> {
                String text =
                        CounterQuery.of(http).parameters().getOrDefault("q", "").strip();
                offTheLoop(http, () -> reports.search(text).toBuffer());
            }
            case "POST /admin/api/refusals" ->
                new RouterCall(http, head)
                        .readJson(body -> explain(http, explainer -> explainer.explain(RefusalJson.parse(body))));
            case "POST /admin/api/explain" -> new RouterCall(http, head).readJson(body -> explain(http, body));
            case "GET /admin/api/counters" -> counters.read(http);
            case "DELETE /admin/api/counters" -> counters.reset(http);
            default -> Answers.send(Answers.problem(path.matches(KNOWN_PATHS) ? 405 : 404), response);
        }
    }

    private void explain(RoutingContext http, byte[] body) {
        Request asked = CallJson.check(body).request();
        Request request = asked.with(Request.REGION, limiter.options().region());
        explain(http, explainer -> explainer.explain(request));
    }

    private void explain(RoutingContext http, Function<Explainer, CompletableFuture<Explanation>> how) {
        offTheLoop(http, () -> {
            Explanation explanation = how.apply(new Explainer(limiter)).join();
            return Buffer.buffer(ExplanationJson.of(explanation).toString());
        });
    }

    /** Drops expired counts of wrong tokens. Call it periodically, from one thread. */
    public void sweep() {
        wrongTokens.sweep();
    }

    /** Checks the bearer token. To prevent timing attacks, the time taken depends only on the sent token's length. */
    private boolean authorized(HttpServerRequest request) {
        String sent = Credentials.bearer(request.getHeader("Authorization"));
        return sent != null && MessageDigest.isEqual(sent.getBytes(ISO_8859_1), token);
    }

    /** Builds a response off the event loop, for views that grow with the number of rules or wait for the store. */
    static void offTheLoop(RoutingContext http, Supplier<Buffer> json) {
        http.vertx().executeBlocking(json::get, false).onFailure(http::fail).onSuccess(text -> send(http, text));
    }

    static void send(RoutingContext http, Buffer json) {
        var unused =
                http.response().putHeader("Content-Type", "application/json").end(json);
    }
}
