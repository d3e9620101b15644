package dev.sluice.server.admin;

import dev.sluice.support.io.Resources;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The dashboard's files. They hold no data, so they need no token. */
final class Dashboard {
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
            + " img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

    private static final List<String> FILES = List.of(
            "dashboard.css",
            "dashboard.js",
            "api.js",
            "dom.js",
            "words.js",
            "health.js",
            "charts.js",
            "refused.js",
            "search.js",
            "trial.js",
            "explanation.js",
            "overrides.js",
            "rules.js",
            "uPlot.min.css",
            "uPlot.iife.min.js");

    private record Asset(String type, Buffer content) {}

    private final Map<String, Asset> assets = new HashMap<>();

    Dashboard() {
        assets.put("/admin", load("index.html", "text/html"));
        FILES.forEach(name ->
                assets.put("/admin/" + name, load(name, name.endsWith(".css") ? "text/css" : "text/javascript")));
    }

    private static Asset load(String name, String type) {
        return new Asset(type + "; charset=utf-8", Buffer.buffer(Resources.text("/admin/" + name)));
    }

    /** Serves the file if the path is one of the dashboard's, and returns whether it was. */
    boolean serve(String path, HttpServerResponse response) {
        Asset asset = assets.get(path);
        if (asset != null) {
            var unused = response.putHeader("Content-Type", asset.type())
                    .putHeader("Content-Security-Policy", POLICY)
                    .end(asset.content());
        }
        return asset != null;
    }
}
