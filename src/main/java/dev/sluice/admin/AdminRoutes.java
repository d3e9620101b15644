package dev.sluice.admin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterKey;
import dev.sluice.core.Micros;
import dev.sluice.engine.Engine;
import dev.sluice.http.EventLoop;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import dev.sluice.limiter.Limiter;
import dev.sluice.request.Address;
import dev.sluice.request.IpPrefix;
import dev.sluice.request.Request;
import dev.sluice.rules.Claim;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.util.BadInputException;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import java.security.MessageDigest;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Everything under {@code /admin}. One handler sees every spelling of every path, and all but the page needs the token.
 */
public final class AdminRoutes {
    private static final Problem NO_TOKEN = new Problem(401, "Send sluice.admin-token as a bearer token");
    private static final Problem GUESSING = new Problem(429, "Too many wrong tokens have come from this address");
    private static final Problem NOT_RESET =
            new Problem(503, "The store is unavailable, so the counter was not reset there");

    private final byte[] token;
    private final Limiter limiter;
    private final Views views;
    private final OverrideRoutes overrides;
    private final Dashboard dashboard = new Dashboard();

    private final RequestReader reader;
    private final WrongTokens wrongTokens;

    public AdminRoutes(String token, Engine node, History history, RequestReader reader) {
        this.reader = reader;
        this.wrongTokens = new WrongTokens(node.clock());
        this.token = token.getBytes(UTF_8);
        this.limiter = node.limiter();
        this.overrides = new OverrideRoutes(node.overrides());
        this.views = new Views(node, history);
    }

    public void handle(RoutingContext http) {
        String path = http.normalizedPath().replaceFirst("/$", "");
        HttpServerResponse response =
                http.response().putHeader("Cache-Control", "no-store").putHeader("X-Content-Type-Options", "nosniff");
        boolean get = http.request().method().equals(HttpMethod.GET);
        if (get && dashboard.serve(path, response)) {
            return;
        }
        Address address = reader.address(http.request());
        long waitMicros = wrongTokens.waitMicros(address);
        if (waitMicros > 0) {
            GUESSING.send(response.putHeader("Retry-After", Long.toString(Micros.ceilSeconds(waitMicros))));
            return;
        } else if (!authorized(http.request())) {
            if (http.request().getHeader("Authorization") != null) {
                wrongTokens.add(address);
            }
            NO_TOKEN.send(response.putHeader("WWW-Authenticate", "Bearer"));
            return;
        }
        if (path.equals(OverrideRoutes.PATH) || path.startsWith(OverrideRoutes.PATH + "/")) {
            overrides.handle(http, path);
            return;
        }
        switch (http.request().method() + " " + path) {
            case "GET /admin/api/rules" -> offTheLoop(http, views::rules);
            case "GET /admin/api/status" -> offTheLoop(http, views::status);
            case "GET /admin/api/counters" -> inspect(http);
            case "DELETE /admin/api/counters" -> reset(http);
            default ->
                Problem.of(path.matches("/admin/api/(rules|status|counters)") ? 405 : 404)
                        .send(response);
        }
    }

    /** Forgets old wrong tokens. Call it now and then, from one thread. */
    public void sweep() {
        wrongTokens.sweep();
    }

    /** The comparison takes a time that depends only on the length of what was sent. */
    private boolean authorized(HttpServerRequest request) {
        String header = requireNonNullElse(request.getHeader("Authorization"), "");
        return header.regionMatches(true, 0, "Bearer ", 0, 7)
                && MessageDigest.isEqual(header.substring(7).strip().getBytes(ISO_8859_1), token);
    }

    /** These grow with the number of rules. */
    static void offTheLoop(RoutingContext http, Supplier<JsonObject> view) {
        http.vertx()
                .executeBlocking(() -> view.get().toBuffer(), true)
                .onFailure(http::fail)
                .onSuccess(json -> send(http, json));
    }

    private void inspect(RoutingContext http) {
        String rule = rule(http);
        EventLoop.whenDone(http, limiter.inspect(claim(rule, http)), http::fail, peek -> {
            if (peek.failed()) {
                Problem.of(peek).send(http.response());
            } else {
                send(http, views.counter(rule, peek).toBuffer());
            }
        });
    }

    private void reset(RoutingContext http) {
        String rule = rule(http);
        EventLoop.whenDone(
                http,
                limiter.reset(claim(rule, http)),
                failure -> (StoreUnavailableException.isCauseOf(failure) ? NOT_RESET : Problem.of(failure))
                        .send(http.response()),
                done -> {
                    var unused = http.response().setStatusCode(204).end();
                });
    }

    private static String rule(RoutingContext http) {
        String rule = query(http).get("rule");
        if (rule == null) {
            throw new BadInputException("Name the rule, as in ?rule=search&client=ana");
        }
        return rule;
    }

    /** A missing attribute is refused, because a typing mistake would otherwise quietly pick another counter. */
    private Claim claim(String rule, RoutingContext http) {
        Map<String, String> query = query(http);
        String id = query.get("counter-id");
        for (String attribute : limiter.rules().rule(rule).per().attributes()) {
            boolean byAddress = attribute.equals(Request.CLIENT) || IpPrefix.parse(attribute) != null;
            boolean implied =
                    id != null || attribute.equals(Request.REGION) || (byAddress && query.containsKey(Request.IP));
            if (!query.containsKey(attribute) && !implied) {
                throw new BadInputException("The rule counts per " + attribute + ": add &" + attribute
                        + "=, with no value for requests that lack it");
            }
        }
        Request.Builder request = Request.builder();
        query.forEach((name, value) -> {
            boolean address = name.equals(Request.IP) || IpPrefix.parse(name) != null;
            request.with(address ? Request.IP : name, address ? value.replaceFirst("/\\d+$", "") : value);
        });
        Claim claim = limiter.claim(rule, request.build());
        Charge charge = claim.charge();
        return id == null ? claim : claim.with(charge.withKey(CounterKey.parse(id)));
    }

    /** Names are case-sensitive here, as attributes are. */
    private static Map<String, String> query(RoutingContext http) {
        try {
            return http.request().params(true).entries().stream()
                    .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (first, last) -> last));
        } catch (IllegalArgumentException e) {
            throw new BadInputException("The query is not percent-encoded properly");
        }
    }

    static void send(RoutingContext http, Buffer json) {
        var unused =
                http.response().putHeader("Content-Type", "application/json").end(json);
    }
}
