package dev.sluice.admin;

import dev.sluice.util.Resources;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import java.util.Map;

/** The dashboard's files. They hold no data, so they need no token. */
final class Dashboard {
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
            + " img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

    private record Asset(String type, Buffer content) {}

    private final Map<String, Asset> assets = Map.of(
            "/admin", load("index.html", "text/html"),
            "/admin/dashboard.css", load("dashboard.css", "text/css"),
            "/admin/dashboard.js", load("dashboard.js", "text/javascript"),
            "/admin/charts.js", load("charts.js", "text/javascript"),
            "/admin/uPlot.min.css", load("uPlot.min.css", "text/css"),
            "/admin/uPlot.iife.min.js", load("uPlot.iife.min.js", "text/javascript"));

    private static Asset load(String name, String type) {
        return new Asset(type + "; charset=utf-8", Buffer.buffer(Resources.text("/admin/" + name)));
    }

    /** Says whether the path was one of the dashboard's. */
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
