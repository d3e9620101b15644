package dev.sluice.server.app;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.Limiter;
import dev.sluice.http.HeaderWarnings;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.http.settings.SettingNames;
import dev.sluice.rules.request.Paths;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.proxy.BackendFigures;
import dev.sluice.server.proxy.HttpProxy;
import dev.sluice.server.proxy.TcpProxy;
import dev.sluice.server.proxy.Traffic;
import dev.sluice.server.proxy.backend.Backends;
import dev.sluice.server.proxy.backend.ProxyRoutes;
import dev.sluice.server.proxy.backend.Upstream;
import dev.sluice.server.proxy.io.BodyRoom;
import dev.sluice.server.proxy.io.ServedCertificate;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.proxy.io.Tls;
import dev.sluice.server.transport.Account;
import dev.sluice.server.transport.Connections;
import dev.sluice.support.tasks.FairQueue;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import io.netty.channel.Channel;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.runtime.configuration.ConfigurationException;
import io.vertx.core.Vertx;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import javax.net.ssl.SSLContext;
import org.eclipse.microprofile.config.ConfigProvider;
import org.eclipse.microprofile.config.spi.ConfigSource;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Opens the HTTP proxy's port and the TCP listeners that the settings ask for, and drains them at shutdown. */
@Singleton
class Proxies {
    private static final Logger LOG = Logger.getLogger(Proxies.class);

    /** How long to wait at shutdown for forcibly closed connections to release their slots. */
    private static final Duration RELEASE_TIME = Duration.ofSeconds(1);

    private final Traffic traffic = new Traffic();
    private final Worker thread = new Worker("sluice-certificate");
    private final Worker lookUps = new Worker("sluice-dns");
    private final Worker parser = new Worker("sluice-bodies");
    private final BackendFigures figures = new BackendFigures();
    private final long heapBytes = Runtime.getRuntime().maxMemory();
    private final Sockets sockets;
    private final Settings settings;
    private @Nullable Tls tls;
    private final Vertx vertx;

    Proxies(Settings settings, Vertx vertx, Connections connections) {
        List<String> balancers = settings.proxyProtocolFrom().orElse(List.of());
        this.sockets = new Sockets(vertx, connections, Setting.ranges("sluice.proxy-protocol-from", balancers));
        this.settings = settings;
        this.vertx = vertx;
    }

    @Produces
    @Singleton
    Optional<BackendFigures> figures() {
        return Optional.of(figures).filter(any -> RouteSettings.hasAny(settings));
    }

    void start(
            @Observes @Priority(Integer.MAX_VALUE) StartupEvent event,
            Limiter limiter,
            RequestReader reader,
            LimitHeaders headers,
            HeaderWarnings warnings,
            Clock clock,
            Optional<AccessLog> accessLog) {
        Set<Integer> ports =
                new HashSet<>(Set.of(ConfigProvider.getConfig().getValue("quarkus.http.port", Integer.class)));
        ProxyRoutes routes = new RouteSettings(settings, vertx, this::backends).read();
        if (RouteSettings.hasAny(settings)) {
            int port = checked("sluice.proxy-port", proxyPort(), ports);
            tls = new Tls(certificate());
            warnings.watch(limiter, reader.proxies());
            RouteSettings.warnOfUnknownRoutes(settings, limiter.rules());
            limiter.onReload(() -> RouteSettings.warnOfUnknownRoutes(settings, limiter.rules()));
            HttpProxy proxy = new HttpProxy(
                    new HttpProxy.Options(maxBodyBytes(), usagePath()),
                    new HttpProxy.Parts(
                            limiter,
                            reader,
                            headers,
                            clock,
                            new FairQueue(parser),
                            new BodyRoom(heapBytes / 16, sockets::nowNanos),
                            new BodyRoom(heapBytes / 32, sockets::nowNanos),
                            figures,
                            accessLog.orElse(null)),
                    routes,
                    sockets,
                    tls,
                    traffic);
            open("The proxy", port, proxy::accept);
        }
        settings.tcp().forEach((name, listener) -> {
            Upstream upstream = listener.upstream().strip().matches(".*:\\d+")
                    ? Upstream.parse("http://" + listener.upstream().strip())
                    : null;
            Setting.require(
                    upstream != null, "sluice.tcp." + name + ".upstream", "a host and a port, such as 127.0.0.1:6379");
            int port = checked("sluice.tcp." + name + ".port", listener.port(), ports);
            Backends backends = backends(List.of(requireNonNull(upstream)), Duration.ofMinutes(1), null);
            TcpProxy proxy = new TcpProxy(name, backends, limiter, sockets, traffic);
            open("The listener " + Words.quote(name), port, proxy::accept);
        });
    }

    private long maxBodyBytes() {
        long bytes = settings.maxBody().asLongValue();
        Setting.require(bytes >= 1 << 10 && bytes <= 1 << 30, "sluice.max-body", "from 1K to 1G");
        // Parsing a body holds several copies of it in memory.
        long affordable = heapBytes / 16;
        if (bytes > affordable) {
            LOG.warnf(
                    "Bodies are read only up to %dM, and not to sluice.max-body. To read longer ones, raise -Xmx",
                    affordable >> 20);
        }
        return Math.min(bytes, affordable);
    }

    private @Nullable String usagePath() {
        Optional<String> path = settings.usagePath().map(String::strip);
        Setting.require(
                path.stream().allMatch(text -> text.matches("/[^?#\\s]*")),
                "sluice.usage-path",
                "a path such as /usage");
        return path.map(Paths::normalize).orElse(null);
    }

    /**
     * Creates the backends and waits briefly for the first DNS lookup. Start-up continues if a name does not resolve
     * yet.
     */
    private Backends backends(List<Upstream> upstreams, Duration timeout, @Nullable SSLContext trust) {
        Backends backends = new Backends(upstreams, InetAddress::getAllByName, timeout, trust);
        CompletableFuture.runAsync(backends::resolve, lookUps)
                .completeOnTimeout(null, 3, TimeUnit.SECONDS)
                .join();
        lookUps.every(Backends.RESOLVE_MICROS, backends::resolve);
        return backends;
    }

    /**
     * Returns the configured proxy port, or 0 if it is not a number. Service links injected by Kubernetes are ignored.
     */
    private int proxyPort() {
        List<String> values = new ArrayList<>(List.of(settings.proxyPort()));
        for (ConfigSource source : ConfigProvider.getConfig().getConfigSources()) {
            values.add(source.getValue("sluice.proxy-port"));
        }
        String text = values.stream()
                .filter(value -> value != null && !SettingNames.isServiceLink(value))
                .findFirst()
                .orElseThrow()
                .strip();
        return text.matches("\\d{1,5}") ? Integer.parseInt(text) : 0;
    }

    private static int checked(String setting, int port, Set<Integer> taken) {
        Setting.require(
                port > 0 && port < 65_536 && taken.add(port),
                setting,
                "a port from 1 to 65535 that Sluice does not use otherwise");
        return port;
    }

    private @Nullable ServedCertificate certificate() {
        Path file = settings.proxyCertificate().orElse(null);
        Path key = settings.proxyKey().orElse(null);
        Setting.require(
                (file == null) == (key == null), "sluice.proxy-key", "set together with sluice.proxy-certificate");
        if (file == null || key == null) {
            return null;
        }
        ServedCertificate certificate =
                Setting.checked("sluice.proxy-certificate", () -> new ServedCertificate(file, key, vertx));
        thread.every(ServedCertificate.POLL_MICROS, certificate::reload);
        return certificate;
    }

    private void open(String what, int port, BiConsumer<Channel, Account> onAccepted) {
        String address = settings.proxyHost() + ":" + port;
        try {
            sockets.listen(new InetSocketAddress(settings.proxyHost(), port), onAccepted);
        } catch (Exception e) {
            throw new ConfigurationException(what + " cannot listen on " + address + ": " + e.getMessage());
        }
        LOG.infof("%s listens on %s", what, address);
    }

    void drain(@Observes ShutdownDelayInitiatedEvent event) {
        traffic.drain();
    }

    /** Runs first during shutdown, because closing connections release their slots and need the store to be open. */
    void stop(@Observes @Priority(0) ShutdownEvent event) throws InterruptedException {
        traffic.close(ConfigProvider.getConfig()
                .getOptionalValue("quarkus.shutdown.timeout", Duration.class)
                .orElse(Duration.ZERO));
        sockets.closeAll();
        traffic.close(RELEASE_TIME);
        thread.close();
        lookUps.close();
        parser.close();
        if (tls != null) {
            tls.close();
        }
    }
}
