package dev.sluice.server.admin.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import dev.sluice.http.vertx.Answers;
import dev.sluice.http.vertx.VertxHeads;
import dev.sluice.http.vertx.VertxRequester;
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
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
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

    /** Prometheus gives up after 10 s by default. This also limits how stale a shared rendering can be. */
    private static final long PATIENCE_MILLIS = 10_000;

    /** One rendering, and how many scrapes are still reading it. */
    private record Rendering(CompletableFuture<List<byte[]>> text, AtomicInteger readers, long startedNanos) {}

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
        // Behind a trusted proxy, check the forwarded address. Otherwise the proxy would expose the metrics to
        // everyone.
        if (!scrapers.addresses().contains(reader.address(VertxHeads.of(http.request())))) {
            Answers.send(DENIED, http.response());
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
            long length = text.stream().mapToLong(slice -> slice.length).sum();
            http.response().putHeader("Content-Type", type).putHeader("Content-Length", Long.toString(length));
            send(http.response(), text.iterator());
        });
    }

    private Rendering join(@Nullable Rendering current, String type, Vertx vertx) {
        long now = System.nanoTime();
        if (current != null
                && now - current.startedNanos() < PATIENCE_MILLIS * 1_000_000
                && current.readers().getAndIncrement() > 0) {
            return current;
        }
        CompletableFuture<List<byte[]>> text = vertx.executeBlocking(() -> render(type), false)
                .toCompletionStage()
                .toCompletableFuture();
        return new Rendering(text, new AtomicInteger(1), now);
    }

    /**
     * Renders the text in slices of a few kilobytes, because building it in one piece would take three times its size
     * in memory.
     */
    private List<byte[]> render(String type) throws IOException {
        List<byte[]> slices = new ArrayList<>();
        OutputStream out = new OutputStream() {
            @Override
            public void write(int oneByte) {
                slices.add(new byte[] {(byte) oneByte});
            }

            @Override
            public void write(byte[] bytes, int from, int length) {
                slices.add(Arrays.copyOfRange(bytes, from, from + length));
            }
        };
        try (Writer text = new BufferedWriter(new OutputStreamWriter(out, UTF_8))) {
            registry.scrape(text, type);
        }
        return slices;
    }

    private static void send(HttpServerResponse response, Iterator<byte[]> slices) {
        Buffer slice = Buffer.buffer(slices.next());
        if (!slices.hasNext()) {
            var unused = response.end(slice);
        } else {
            // A write fails only if the scraper has gone, and then there is nothing more to do.
            response.write(slice).onSuccess(written -> send(response, slices));
        }
    }
}
