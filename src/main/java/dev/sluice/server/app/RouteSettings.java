package dev.sluice.server.app;

import static java.util.Objects.requireNonNull;

import dev.sluice.http.settings.SettingNames;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.backend.Backends;
import dev.sluice.server.proxy.backend.ProxyRoute;
import dev.sluice.server.proxy.backend.ProxyRoutes;
import dev.sluice.server.proxy.backend.Upstream;
import dev.sluice.server.proxy.io.Tls;
import dev.sluice.support.text.Words;
import io.quarkus.runtime.configuration.ConfigurationException;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.PemTrustOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Checks the settings of {@code sluice.upstream} and of each route, and makes the proxy's routes from them. */
record RouteSettings(Settings settings, Vertx vertx, Opener opener) {
    /** Creates backends, and keeps their addresses up to date. */
    interface Opener {
        Backends open(List<Upstream> upstreams, Duration timeout, @Nullable SSLContext tls);
    }

    private static final Logger LOG = Logger.getLogger(RouteSettings.class);
    private static final String VARIABLE_ENDS = "_(HOST|PATH|ASK_USAGE|UPSTREAM(_HOST|_TIMEOUT|_CA|_HEADERS_.+)?)";

    /** Whether the settings turn the proxy on. */
    static boolean hasAny(Settings settings) {
        return settings.upstream().isPresent() || !settings.route().isEmpty();
    }

    static Set<String> names(Settings settings) {
        Set<String> names = new TreeSet<>(settings.route().keySet());
        names.forEach(name -> Setting.require(
                name.matches("[a-z0-9][a-z0-9-]{0,63}"),
                "The name in sluice.route." + Words.printable(name),
                "up to 64 small letters, digits and hyphens. In a variable, use only letters and digits"));
        return names;
    }

    ProxyRoutes read() {
        ProxyRoutes routes = new ProxyRoutes(
                settings.upstream().map(urls -> route(null, urls, null)).orElse(null));
        for (String name : names(settings)) {
            Settings.NamedRoute own = requireNonNull(settings.route().get(name));
            String setting = "sluice.route." + name;
            Setting.require(own.upstream().isPresent(), setting + ".upstream", "set");
            Setting.require(
                    own.host().isPresent() || own.path().isPresent(), setting + ".host or " + setting + ".path", "set");
            ProxyRoute route = route(name, own.upstream().orElseThrow(), own);
            Setting.checked(setting, () -> {
                routes.add(route, own.host().orElse(List.of()), own.path().orElse(List.of()));
                return route;
            });
            LOG.infof(
                    "The route %s leads to %s",
                    name, String.join(", ", own.upstream().orElseThrow()));
        }
        checkThatNothingIsIgnored();
        return routes;
    }

    /** A route takes each setting that it lacks from the proxy's, except for the headers. */
    private ProxyRoute route(@Nullable String name, List<String> urls, Settings.@Nullable NamedRoute given) {
        String prefix = name == null ? "sluice." : "sluice.route." + name + ".";
        Optional<Settings.NamedRoute> own = Optional.ofNullable(given);
        Optional<String> host = own.flatMap(Settings.NamedRoute::upstreamHost).or(settings::upstreamHost);
        Optional<Path> authorities =
                own.flatMap(Settings.NamedRoute::upstreamCa).or(settings::upstreamCa);
        Duration timeout = own.flatMap(Settings.NamedRoute::upstreamTimeout).orElse(settings.upstreamTimeout());
        Setting.require(timeout.toMillis() > 0, prefix + "upstream-timeout", "at least 1ms");
        List<Upstream> upstreams =
                urls.stream().map(url -> upstream(prefix, url, host)).toList();
        TrustManager[] trusted =
                authorities.map(file -> authorities(prefix, file)).orElse(null);
        return new ProxyRoute(
                name,
                opener.open(
                        upstreams,
                        timeout,
                        upstreams.stream().anyMatch(Upstream::usesTls) ? Tls.trusting(trusted) : null),
                headers(
                        prefix + "upstream-headers.",
                        given == null ? settings.upstreamHeaders() : given.upstreamHeaders()),
                own.flatMap(Settings.NamedRoute::askUsage).orElse(settings.askUsage()));
    }

    private static Upstream upstream(String prefix, String url, Optional<String> hostHeader) {
        Upstream parsed = Upstream.parse(url);
        Setting.require(
                parsed != null,
                prefix + "upstream",
                "a URL that starts with http:// or https:// and has no path, such as http://127.0.0.1:9000, or a list of them");
        Upstream upstream = requireNonNull(parsed);
        return hostHeader
                .map(word -> Setting.checked(
                        prefix + "upstream-host",
                        () -> upstream.with(Words.parse("it", word.strip(), Upstream.HostHeader.values()))))
                .orElse(upstream);
    }

    /**
     * Collects the headers to add to a route's requests. It reads variables such as
     * {@code SLUICE_UPSTREAM_HEADERS_X_API_KEY} directly, because Quarkus cannot map them to header names. Errors name
     * the header but never its value, which may be a secret.
     */
    private static Map<String, String> headers(String prefix, Map<String, String> configured) {
        String start = SettingNames.asVariable(prefix);
        Map<String, String> given = new LinkedHashMap<>(configured);
        System.getenv().forEach((variable, value) -> {
            if (variable.startsWith(start)) {
                String name = variable.substring(start.length()).toLowerCase(Locale.ROOT);
                given.put(name.replace('_', '-'), value);
            }
        });
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        given.forEach((name, value) -> {
            Setting.require(
                    name.matches("[\\w-]+")
                            && !name.matches("(?i)content-length|transfer-encoding|connection|upgrade")
                            && value.strip().matches("[ -~]*"),
                    prefix + Words.printable(name),
                    "a header that does not frame the request, with printable ASCII as its value");
            headers.putIfAbsent(name, value.strip());
        });
        return headers;
    }

    /** A route or a header that is ignored would send requests, or the clients' own keys, to the wrong service. */
    private void checkThatNothingIsIgnored() {
        Setting.require(
                settings.upstream().isPresent()
                        || settings.route().isEmpty()
                        || headers("sluice.upstream-headers.", settings.upstreamHeaders())
                                .isEmpty(),
                "sluice.upstream-headers",
                "left out without sluice.upstream, because a route gets only its own");
        String ofKnownRoutes = names(settings).stream()
                .map(name -> SettingNames.asVariable("sluice.route." + name))
                .collect(Collectors.joining("|", "(", ")"));
        for (String variable : System.getenv().keySet()) {
            Setting.require(
                    !variable.matches("SLUICE_ROUTE_.+" + VARIABLE_ENDS)
                            || variable.matches(ofKnownRoutes + VARIABLE_ENDS),
                    Words.printable(variable),
                    "for a route that has an upstream, and whose name has only letters and digits");
        }
    }

    /** Warns of each rule that asks for a route which does not exist, and would therefore limit nothing. */
    static void warnOfUnknownRoutes(Settings settings, RuleSet rules) {
        Set<String> names = names(settings);
        for (Rule rule : names.isEmpty() ? List.<Rule>of() : rules.rules()) {
            if (!names.containsAll(rule.scope().match().literals(Request.ROUTE))) {
                LOG.warnf(
                        "The rule %s names a route that is not one of these: %s",
                        Words.quote(rule.name()), String.join(", ", names));
            }
        }
    }

    private TrustManager[] authorities(String prefix, Path file) {
        try {
            return new PemTrustOptions()
                    .addCertValue(Buffer.buffer(Files.readAllBytes(file)))
                    .getTrustManagerFactory(vertx)
                    .getTrustManagers();
        } catch (Exception e) {
            throw new ConfigurationException(
                    prefix + "upstream-ca: " + (e instanceof IOException unread ? Words.of(unread) : e.getMessage()));
        }
    }
}
