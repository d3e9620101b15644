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
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.PemTrustOptions;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import javax.net.ssl.TrustManager;
import org.eclipse.microprofile.config.ConfigProvider;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Opens the HTTP proxy's port and the TCP listeners that the settings ask for, and drains them at shutdown. */
@Singleton
class Proxies {
    private static final Logger LOG = Logger.getLogger(Proxies.class);

    /** How long to wait at shutdown for forcibly closed connections to release their slots. */
    private static final Duration RELEASE_TIME = Duration.ofSeconds(1);

    private static final String HEADER_VARIABLE = "SLUICE_UPSTREAM_HEADERS_";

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
        this.sockets = new Sockets(vertx, connections);
        this.settings = settings;
        this.vertx = vertx;
    }

    @Produces
    @Singleton
    Optional<BackendFigures> figures() {
        return settings.upstream().map(any -> figures);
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
        settings.upstream().ifPresent(urls -> {
            int port = checked("sluice.proxy-port", proxyPort(), ports);
            List<Upstream> upstreams = urls.stream().map(this::upstream).toList();
            Setting.require(settings.upstreamTimeout().toMillis() > 0, "sluice.upstream-timeout", "at least 1ms");
            tls = new Tls(
                    certificate(), settings.upstreamCa().map(this::authorities).orElse(null));
            if (upstreams.stream().anyMatch(Upstream::usesTls)) {
                var unused = tls.outgoing();
            }
            warnings.watch(limiter, reader.proxies());
            HttpProxy proxy = new HttpProxy(
                    new HttpProxy.Options(
                            settings.upstreamTimeout(),
                            upstreamHeaders(),
                            maxBodyBytes(),
                            settings.askUsage(),
                            usagePath()),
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
                    backends(upstreams),
                    sockets,
                    tls,
                    traffic);
            open("The proxy", port, proxy::accept);
        });
        settings.tcp().forEach((name, listener) -> {
            Upstream upstream = listener.upstream().strip().matches(".*:\\d+")
                    ? Upstream.parse("http://" + listener.upstream().strip())
                    : null;
            Setting.require(
                    upstream != null, "sluice.tcp." + name + ".upstream", "a host and a port, such as 127.0.0.1:6379");
            int port = checked("sluice.tcp." + name + ".port", listener.port(), ports);
            open(
                    "The listener " + Words.quote(name),
                    port,
                    new TcpProxy(name, backends(List.of(requireNonNull(upstream))), limiter, sockets, traffic)::accept);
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
    private Backends backends(List<Upstream> upstreams) {
        Backends backends = new Backends(upstreams, InetAddress::getAllByName);
        CompletableFuture.runAsync(backends::resolve, lookUps)
                .completeOnTimeout(null, 3, TimeUnit.SECONDS)
                .join();
        lookUps.every(Backends.RESOLVE_MICROS, backends::resolve);
        return backends;
    }

    /**
     * Collects the headers to add to upstream requests. It reads variables such as
     * {@code SLUICE_UPSTREAM_HEADERS_X_API_KEY} directly, because Quarkus cannot map them to header names. Errors name
     * the header but never its value, which may be a secret.
     */
    private Map<String, String> upstreamHeaders() {
        Map<String, String> given = new LinkedHashMap<>(settings.upstreamHeaders());
        System.getenv().forEach((variable, value) -> {
            if (variable.startsWith(HEADER_VARIABLE)) {
                given.put(
                        variable.substring(HEADER_VARIABLE.length())
                                .toLowerCase(Locale.ROOT)
                                .replace('_', '-'),
                        value);
            }
        });
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        given.forEach((name, value) -> {
            Setting.require(
                    name.matches("[\\w-]+")
                            && !name.matches("(?i)content-length|transfer-encoding|connection|upgrade")
                            && value.strip().matches("[ -~]*"),
                    "sluice.upstream-headers." + Words.printable(name),
                    "a header that does not frame the request, with printable ASCII as its value");
            headers.putIfAbsent(name, value.strip());
        });
        return headers;
    }

    /**
     * Returns the configured proxy port, or 0 if it is not a number. Service links injected by Kubernetes are ignored.
     */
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

    private static int checked(String setting, int port, Set<Integer> taken) {
        Setting.require(
                port > 0 && port < 65_536 && taken.add(port),
                setting,
                "a port from 1 to 65535 that Sluice does not use otherwise");
        return port;
    }

    private Upstream upstream(String url) {
        Upstream parsed = Upstream.parse(url);
        Setting.require(
                parsed != null,
                "sluice.upstream",
                "a URL that starts with http:// or https:// and has no path, such as http://127.0.0.1:9000, or a list of them");
        Upstream upstream = requireNonNull(parsed);
        return settings.upstreamHost()
                .map(word -> Setting.checked(
                        "sluice.upstream-host",
                        () -> upstream.with(Words.parse("it", word.strip(), Upstream.HostHeader.values()))))
                .orElse(upstream);
    }

    private @Nullable ServedCertificate certificate() {
        Setting.require(
                settings.proxyCertificate().isPresent() == settings.proxyKey().isPresent(),
                "sluice.proxy-key",
                "set together with sluice.proxy-certificate");
        return settings.proxyCertificate()
                .map(file -> {
                    ServedCertificate certificate = Setting.checked(
                            "sluice.proxy-certificate",
                            () -> new ServedCertificate(
                                    file, settings.proxyKey().orElseThrow(), vertx));
                    thread.every(ServedCertificate.POLL_MICROS, certificate::reload);
                    return certificate;
                })
                .orElse(null);
    }

    private TrustManager[] authorities(Path file) {
        try {
            return new PemTrustOptions()
                    .addCertValue(Buffer.buffer(Files.readAllBytes(file)))
                    .getTrustManagerFactory(vertx)
                    .getTrustManagers();
        } catch (Exception e) {
            throw new ConfigurationException(
                    "sluice.upstream-ca: " + (e instanceof IOException unread ? Words.of(unread) : e.getMessage()));
        }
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
