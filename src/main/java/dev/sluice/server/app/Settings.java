package dev.sluice.server.app;

import dev.sluice.rules.request.AddressRanges;
import io.quarkus.runtime.configuration.MemorySize;
import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The {@code sluice.*} settings, all read at run time. docs/reference/settings.md describes them. */
@ConfigMapping(prefix = "sluice")
interface Settings {
    Optional<Path> rules();

    Optional<List<String>> limit();

    @WithDefault("draft-12")
    List<String> headers();

    Optional<List<String>> trustedProxies();

    @WithDefault("127.0.0.1,::1")
    List<String> callers();

    @WithDefault(AddressRanges.PRIVATE)
    List<String> scrapers();

    Optional<MemorySize> maxMemory();

    Optional<String> stateDir();

    @WithName("memcached.hosts")
    Optional<List<String>> memcachedHosts();

    Optional<String> namespace();

    Optional<String> region();

    @WithDefault("250ms")
    Duration storeTimeout();

    @WithDefault("1")
    double weight();

    Optional<Double> share();

    @WithDefault("10000")
    int maxWaiters();

    Optional<String> adminToken();

    Optional<String> decisionLog();

    Optional<String> accessLog();

    Optional<List<String>> upstream();

    Map<String, String> upstreamHeaders();

    Optional<String> upstreamHost();

    @WithDefault("60s")
    Duration upstreamTimeout();

    Optional<Path> upstreamCa();

    @WithDefault("8M")
    MemorySize maxBody();

    @WithDefault("true")
    boolean askUsage();

    Map<String, NamedRoute> route();

    Optional<List<String>> proxyProtocolFrom();

    Optional<String> usagePath();

    @WithDefault("${quarkus.http.host:0.0.0.0}")
    String proxyHost();

    /**
     * The proxy's port. It is a string because Kubernetes sets the matching variable to a URL if a Service is named
     * {@code sluice-proxy}.
     */
    @WithDefault("8000")
    String proxyPort();

    Optional<Path> proxyCertificate();

    Optional<Path> proxyKey();

    Map<String, TcpListener> tcp();

    /** The settings under {@code sluice.route.<name>}. */
    interface NamedRoute {
        Optional<List<String>> upstream();

        Optional<List<String>> host();

        Optional<List<String>> path();

        Map<String, String> upstreamHeaders();

        Optional<String> upstreamHost();

        Optional<Duration> upstreamTimeout();

        Optional<Path> upstreamCa();

        Optional<Boolean> askUsage();
    }

    /** The settings under {@code sluice.tcp.<name>}. */
    interface TcpListener {
        int port();

        String upstream();
    }
}
