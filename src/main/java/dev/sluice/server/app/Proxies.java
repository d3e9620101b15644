package dev.sluice.server.app;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.Limiter;
import dev.sluice.http.HeaderWarnings;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.http.settings.SettingNames;
import dev.sluice.server.proxy.HttpProxy;
import dev.sluice.server.proxy.TcpProxy;
import dev.sluice.server.proxy.Traffic;
import dev.sluice.server.proxy.Upstream;
import dev.sluice.server.transport.Connections;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.Words;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.runtime.configuration.ConfigurationException;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Verticle;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.HostAndPort;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.core.net.PemTrustOptions;
import io.vertx.core.net.SocketAddress;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.eclipse.microprofile.config.ConfigProvider;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Opens the HTTP proxy's port and the TCP listeners that the settings ask for, and drains them at shutdown. */
@Singleton
class Proxies {
    private static final Logger LOG = Logger.getLogger(Proxies.class);

    /** How long the connections that had to be cut off get to give their slots back. */
    private static final Duration RELEASE_TIME = Duration.ofSeconds(1);

    private final Traffic traffic = new Traffic();
    private final List<String> deployments = new ArrayList<>();
    private final int eventLoops = Runtime.getRuntime().availableProcessors();
    private final Settings settings;
    private final Vertx vertx;

    Proxies(Settings settings, Vertx vertx) {
        this.settings = settings;
        this.vertx = vertx;
    }

    void start(
            @Observes @Priority(Integer.MAX_VALUE) StartupEvent event,
            Limiter limiter,
            RequestReader reader,
            LimitHeaders headers,
            HeaderWarnings warnings,
            Connections connections) {
        Set<Integer> ports =
                new HashSet<>(Set.of(ConfigProvider.getConfig().getValue("quarkus.http.port", Integer.class)));
        settings.upstream().ifPresent(upstream -> {
            HttpProxy.Options options = new HttpProxy.Options(
                    listen("sluice.proxy-port", proxyPort(), ports),
                    upstream(url(upstream)),
                    settings.upstreamTimeout(),
                    certificate(),
                    settings.upstreamCa()
                            .map(file -> new PemTrustOptions().addCertValue(read("sluice.upstream-ca", file)))
                            .orElse(null),
                    Math.max(1, connections.capacity() / 2 / eventLoops));
            Setting.require(options.timeout().toMillis() > 0, "sluice.upstream-timeout", "at least 1ms");
            warnings.watch(limiter, reader.proxies());
            open(
                    "The proxy",
                    options.listen(),
                    () -> new HttpProxy(options, limiter, reader, headers, connections, traffic));
        });
        settings.tcp().forEach((name, listener) -> {
            HostAndPort upstream =
                    HostAndPort.parseAuthority(listener.upstream().strip(), -1);
            Setting.require(
                    upstream != null && upstream.port() > 0,
                    "sluice.tcp." + name + ".upstream",
                    "a host and a port, such as 127.0.0.1:6379");
            TcpProxy.Options options = new TcpProxy.Options(
                    name,
                    listen("sluice.tcp." + name + ".port", listener.port(), ports),
                    SocketAddress.inetSocketAddress(requireNonNull(upstream).port(), upstream.host()));
            open(
                    "The listener " + Words.quote(name),
                    options.listen(),
                    () -> new TcpProxy(options, limiter, connections, traffic));
        });
    }

    /** The setting without any value that Kubernetes has injected, or 0 if it is not a number. */
    private int proxyPort() {
        String text = Stream.concat(
                        Stream.of(settings.proxyPort()),
                        StreamSupport.stream(
                                        ConfigProvider.getConfig()
                                                .getConfigSources()
                                                .spliterator(),
                                        false)
                                .map(source -> source.getValue("sluice.proxy-port")))
                .filter(value -> value != null && !SettingNames.isServiceLink(value))
                .findFirst()
                .orElseThrow()
                .strip();
        return text.matches("\\d{1,5}") ? Integer.parseInt(text) : 0;
    }

    /** Vert.x would let two of its servers share a port, and give each of them half of the connections. */
    private SocketAddress listen(String setting, int port, Set<Integer> taken) {
        Setting.require(
                port > 0 && port < 65_536 && taken.add(port),
                setting,
                "a port from 1 to 65535 that Sluice does not use otherwise");
        return SocketAddress.inetSocketAddress(port, settings.proxyHost());
    }

    private Upstream upstream(URI url) {
        return settings.upstreamHost()
                .map(word -> Setting.checked(
                        "sluice.upstream-host",
                        () -> new Upstream(url, Words.parse("it", word.strip(), Upstream.HostHeader.values()))))
                .orElseGet(() -> new Upstream(url));
    }

    private static URI url(String text) {
        URI url = text.strip().matches("https?://([\\w.-]+|\\[[\\p{XDigit}:.]+])(:\\d{1,5})?/?")
                ? URI.create(text.strip())
                : null;
        Setting.require(
                url != null && url.getHost() != null && url.getPort() < 65_536,
                "sluice.upstream",
                "a URL without a path, such as http://127.0.0.1:9000");
        return requireNonNull(url);
    }

    private @Nullable PemKeyCertOptions certificate() {
        Setting.require(
                settings.proxyCertificate().isPresent() == settings.proxyKey().isPresent(),
                "sluice.proxy-key",
                "set together with sluice.proxy-certificate");
        return settings.proxyCertificate()
                .map(file -> new PemKeyCertOptions()
                        .setCertValue(read("sluice.proxy-certificate", file))
                        .setKeyValue(
                                read("sluice.proxy-key", settings.proxyKey().orElseThrow())))
                .orElse(null);
    }

    private static Buffer read(String setting, Path file) {
        try {
            return Buffer.buffer(Files.readAllBytes(file));
        } catch (IOException e) {
            throw new ConfigurationException(setting + ": " + Words.of(e));
        }
    }

    private void open(String what, SocketAddress address, Supplier<Verticle> part) {
        try {
            deployments.add(join(vertx.deployVerticle(part, new DeploymentOptions().setInstances(eventLoops))));
        } catch (CompletionException e) {
            throw new ConfigurationException(what + " cannot listen on " + address + ": "
                    + Futures.cause(e).getMessage());
        }
        LOG.infof("%s listens on %s", what, address);
    }

    private static <T> T join(Future<T> future) {
        return future.toCompletionStage().toCompletableFuture().join();
    }

    void drain(@Observes ShutdownDelayInitiatedEvent event) {
        traffic.drain();
    }

    /** This comes first, because the store must still be there to take the slots back. */
    void stop(@Observes @Priority(0) ShutdownEvent event) throws InterruptedException {
        traffic.close(ConfigProvider.getConfig()
                .getOptionalValue("quarkus.shutdown.timeout", Duration.class)
                .orElse(Duration.ZERO));
        deployments.forEach(deployment -> join(vertx.undeploy(deployment)));
        traffic.close(RELEASE_TIME);
    }
}
