package dev.sluice.server.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.http.Problem;
import dev.sluice.http.RequestHead;
import dev.sluice.http.vertx.Answers;
import dev.sluice.http.vertx.VertxRequester;
import dev.sluice.rules.override.Overrides;
import dev.sluice.server.transport.RouterCall;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.text.Words;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Makes, lists and ends overrides. */
record OverrideRoutes(Overrides overrides) {
    static final String PATH = "/admin/api/overrides";

    private static final Problem UNKNOWN = new Problem(404, "No override has that id");
    private static final Problem STORE_AWAY = new Problem(
            503, "The store is unavailable, so overrides cannot be changed. Check the list when it is back");

    void handle(RoutingContext http, RequestHead head, String path) {
        HttpMethod method = http.request().method();
        if (path.equals(PATH) && method.equals(HttpMethod.GET)) {
            AdminRoutes.offTheLoop(http, this::list);
        } else if (path.equals(PATH) && method.equals(HttpMethod.POST)) {
            new RouterCall(http, head).readJson(body -> make(http, body));
        } else if (!path.equals(PATH) && method.equals(HttpMethod.DELETE)) {
            end(http, path.substring(PATH.length() + 1));
        } else {
            Answers.send(
                    Answers.problem(405),
                    http.response().putHeader("Allow", path.equals(PATH) ? "GET, POST" : "DELETE"));
        }
    }

    private Buffer list() {
        var list = overrides.standings().stream()
                .map(standing -> standing.override().toJson().put("problem", standing.problem()))
                .toList();
        return JsonObject.of("overrides", list, "kept", overrides.areKept()).toBuffer();
    }

    private void make(RoutingContext http, byte[] body) {
        await(http, overrides.make(body), made -> {
            http.response().setStatusCode(201).putHeader("Location", PATH + "/" + made.id());
            AdminRoutes.send(http, Buffer.buffer(made.toJson().toString()));
        });
    }

    private void end(RoutingContext http, String id) {
        await(http, overrides.end(id), ended -> {
            if (ended) {
                var unused = http.response().setStatusCode(204).end();
            } else {
                Answers.send(UNKNOWN, http.response());
            }
        });
    }

    /** A caller that hangs up cancels only a copy of the future, so the change still completes. */
    private static <T> void await(RoutingContext http, CompletableFuture<T> change, Consumer<T> done) {
        VertxRequester.of(http).await(change.copy(), failure -> Answers.send(problem(failure), http.response()), done);
    }

    private static Problem problem(Throwable failure) {
        if (failure instanceof UncheckedIOException disk) {
            return new Problem(
                    503,
                    "Nothing was changed, because the state directory cannot be written: "
                            + Words.of(requireNonNull(disk.getCause())));
        }
        return StoreUnavailableException.isCauseOf(failure) ? STORE_AWAY : Problem.of(failure);
    }
}
