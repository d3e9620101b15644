package dev.sluice.admin.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import dev.sluice.http.VertxRequester;
import io.micrometer.prometheus.PrometheusMeterRegistry;
import io.prometheus.client.exporter.common.TextFormat;
import io.quarkus.arc.properties.UnlessBuildProperty;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Serves {@code /q/metrics} in place of Quarkus's route. With many rules the text has megabytes, so scrapes that overlap
 * share one rendering, which is sent only as fast as each of them reads it.
 */
@Singleton
@UnlessBuildProperty(name = "quarkus.micrometer.enabled", stringValue = "false", enableIfMissing = true)
class MetricsRoute {
    private static final Problem DENIED = new Problem(403, "This address is not in sluice.scrapers");
    private static final int SLICE_BYTES = 16 * 1024;

    /** Prometheus gives up after 10 s by default. This also limits how stale a shared rendering can be. */
    private static final long PATIENCE_MILLIS = 10_000;

    /** One rendering, and how many scrapes are still reading it. */
    private record Rendering(CompletableFuture<byte[]> text, AtomicInteger readers, long startedNanos) {}

    private final Map<String, Rendering> byContentType = new ConcurrentHashMap<>();
    private final PrometheusMeterRegistry registry;
    private final Scrapers scrapers;
    private final RequestReader reader;

    MetricsRoute(PrometheusMeterRegistry registry, Scrapers scrapers, RequestReader reader) {
        this.registry = registry;
        this.scrapers = scrapers;
        this.reader = reader;
    }

    void install(@Observes Router router) {
        router.route("/q/metrics*").order(-1).handler(this::handle);
    }

    private void handle(RoutingContext http) {
        // Behind a trusted proxy the scraper is the proxy's client, or the proxy would open the metrics to everyone.
        if (!scrapers.addresses().contains(reader.address(reader.head(http.request())))) {
            DENIED.send(http.response());
            return;
        }
        // Prometheus asks for OpenMetrics by name. Everyone else gets the plain text that promtool can check.
        String type = TextFormat.chooseContentType(http.request().getHeader("Accept"));
        Rendering rendering = byContentType.compute(type, (same, current) -> join(current, type, http.vertx()));
        long timer = http.vertx()
                .setTimer(2 * PATIENCE_MILLIS, late -> http.response().reset());
        http.addEndHandler(ended -> {
            http.vertx().cancelTimer(timer);
            if (rendering.readers().decrementAndGet() == 0) {
                byContentType.remove(type, rendering);
            }
        });
        VertxRequester.of(http).await(rendering.text().copy(), http::fail, text -> {
            http.response().putHeader("Content-Type", type).putHeader("Content-Length", Integer.toString(text.length));
            send(http.response(), text, 0);
        });
    }

    private Rendering join(@Nullable Rendering current, String type, Vertx vertx) {
        long now = System.nanoTime();
        if (current != null
                && now - current.startedNanos() < PATIENCE_MILLIS * 1_000_000
                && current.readers().getAndIncrement() > 0) {
            return current;
        }
        CompletableFuture<byte[]> text = vertx.executeBlocking(
                        () -> registry.scrape(type).getBytes(UTF_8), false)
                .toCompletionStage()
                .toCompletableFuture();
        return new Rendering(text, new AtomicInteger(1), now);
    }

    private static void send(HttpServerResponse response, byte[] text, int from) {
        int to = Math.min(from + SLICE_BYTES, text.length);
        Buffer slice = Buffer.buffer(Arrays.copyOfRange(text, from, to));
        if (to == text.length) {
            var unused = response.end(slice);
        } else {
            // A write fails only if the scraper has gone, and then there is nothing more to do.
            response.write(slice).onSuccess(written -> send(response, text, to));
        }
    }
}
