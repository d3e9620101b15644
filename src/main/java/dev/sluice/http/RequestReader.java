package dev.sluice.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.decision.Decision;
import dev.sluice.identity.Credentials;
import dev.sluice.request.Address;
import dev.sluice.request.CaseFolding;
import dev.sluice.request.Request;
import dev.sluice.request.TrustedProxies;
import dev.sluice.rules.Attributes.HeaderSource;
import dev.sluice.rules.Identity;
import dev.sluice.rules.RuleSet;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Futures;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.HostAndPort;
import io.vertx.core.net.SocketAddress;
import java.net.URI;
import java.net.URL;
import java.nio.charset.CharacterCodingException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Draws a request's attributes from HTTP. Throws {@link BadInputException} where they are unclear. */
public final class RequestReader {
    /** The key under which a guarded resource finds the client's name or address in its routing context. */
    public static final String CLIENT = "sluice.client";

    private static final CharSequence FOR = HttpHeaders.createOptimized("X-Forwarded-For");
    private static final CharSequence URI = HttpHeaders.createOptimized("X-Forwarded-Uri");
    private static final CharSequence METHOD = HttpHeaders.createOptimized("X-Forwarded-Method");
    private static final CharSequence HOST = HttpHeaders.createOptimized("X-Forwarded-Host");
    private static final CharSequence ORIGINAL_URL = HttpHeaders.createOptimized("X-Original-URL");

    private static final CharSequence TRACEPARENT = HttpHeaders.createOptimized(Request.TRACEPARENT);

    /** The client writes the Host header, so only a slash can be trusted to end it. */
    private static final Pattern URL = Pattern.compile("[a-z]+://(\\[[^/]*]|[^/:]*)[^/]*(/.*)", Pattern.DOTALL);

    private record Peer(String text, @Nullable Address address) {}

    /** Recent peers, parsed. Behind a gateway they are always the same few, and threads that race here do no harm. */
    private final @Nullable Peer[] peers = new Peer[64];

    private final TrustedProxies proxies;

    private final Credentials credentials;

    public RequestReader(TrustedProxies proxies, Credentials credentials) {
        this.proxies = proxies;
        this.credentials = credentials;
    }

    /** Adds what the request's credentials prove, and then decides it. Cancel the future if the client hangs up. */
    public CompletableFuture<Decision> identifyAnd(
            HttpServerRequest http,
            RuleSet rules,
            Request request,
            Function<Request, CompletableFuture<Decision>> decide) {
        Identity identity = rules.attributes().identity();
        return identity.jwt() == null && identity.apiKeys() == null
                ? decide.apply(request)
                : Futures.then(credentials.identify(request, identity, header -> single(http, header)), decide);
    }

    /** A request that came to this service itself. */
    public Request direct(HttpServerRequest http, RuleSet rules) {
        String path = requireNonNullElse(http.path(), "/");
        return read(
                http,
                rules,
                address(http),
                http.method().name(),
                http.query() == null ? path : path + "?" + http.query(),
                host(http));
    }

    /** The same for a peer whose headers supply only the attributes that are {@code believed}. */
    public Request direct(HttpServerRequest http, RuleSet rules, String target, Predicate<HeaderSource> believed) {
        return read(http, rules, address(http), http.method().name(), target, host(http), believed);
    }

    /** The request that a gateway describes in {@code X-Forwarded-*} headers. */
    public Request forwarded(HttpServerRequest http, RuleSet rules) {
        String uri = single(http, URI);
        if (uri == null || uri.isBlank()) {
            throw new BadInputException("X-Forwarded-Uri is missing");
        }
        return read(http, rules, behindGateway(http), single(http, METHOD), uri, single(http, HOST));
    }

    /**
     * The request that nginx or ingress-nginx describes. The latter passes on the client's own headers, so if both
     * descriptions are present, one of them is forged.
     */
    public Request fromNginx(HttpServerRequest http, RuleSet rules) {
        String original = single(http, ORIGINAL_URL);
        if (original == null) {
            return forwarded(http, rules);
        }
        Matcher url = URL.matcher(original);
        if (http.headers().contains(URI)) {
            throw new BadInputException("X-Forwarded-Uri and X-Original-URL are both present");
        } else if (!url.matches()) {
            throw new BadInputException("X-Original-URL is not a URL");
        }
        return read(http, rules, behindGateway(http), single(http, "X-Original-Method"), url.group(2), url.group(1));
    }

    /** The request that Envoy's ext_authz sends on with its own method and host, and its target after a prefix. */
    public Request prefixed(HttpServerRequest http, RuleSet rules, String prefix) {
        return read(
                http,
                rules,
                behindGateway(http),
                http.method().name(),
                http.uri().substring(prefix.length()),
                host(http));
    }

    private static Request read(
            HttpServerRequest http,
            RuleSet rules,
            @Nullable Address address,
            @Nullable String method,
            String target,
            @Nullable String host) {
        return read(http, rules, address, method, target, host, source -> true);
    }

    private static Request read(
            HttpServerRequest http,
            RuleSet rules,
            @Nullable Address address,
            @Nullable String method,
            String target,
            @Nullable String host,
            Predicate<HeaderSource> believed) {
        Request.Builder request = Request.builder()
                .from(address)
                .with(Request.METHOD, method)
                .with(Request.PATH, lenient(target))
                .with(Request.HOST, host)
                .with(Request.TRACEPARENT, http.getHeader(TRACEPARENT));
        if (rules.cors() != null) {
            request.with(Request.ORIGIN, http.getHeader(Request.ORIGIN))
                    .with(Request.PREFLIGHT_METHOD, http.getHeader(Request.PREFLIGHT_METHOD));
        }
        for (HeaderSource source : rules.attributes().headers()) {
            String value = believed.test(source) ? single(http, source.header()) : null;
            request.with(source.attribute(), value == null ? null : strict(source.header(), value));
        }
        return request.build();
    }

    /** The address that a request came from, which a trusted proxy may tell. */
    public @Nullable Address address(HttpServerRequest http) {
        Address peer = peer(http);
        return proxies.contains(peer) ? proxies.client(http.headers().getAll(FOR), peer) : peer;
    }

    /** A gateway that may ask for decisions counts as a trusted proxy. */
    private @Nullable Address behindGateway(HttpServerRequest http) {
        return proxies.client(http.headers().getAll(FOR), peer(http));
    }

    /** HTTP/2 has no such header, but reading it spares HTTP/1 a parse that few rules need. */
    private static @Nullable String host(HttpServerRequest http) {
        String header = http.headers().get(HttpHeaders.HOST);
        HostAndPort authority = header == null ? http.authority() : null;
        return authority == null ? header : authority.host();
    }

    public @Nullable Address peer(HttpServerRequest http) {
        SocketAddress socket = http.connection().remoteAddress();
        String text = socket == null ? null : socket.hostAddress();
        if (text == null) {
            return null;
        }
        int place = text.hashCode() & (peers.length - 1);
        Peer known = peers[place];
        if (known == null || !known.text().equals(text)) {
            known = new Peer(text, Address.parse(text));
            peers[place] = known;
        }
        return known.address();
    }

    public TrustedProxies proxies() {
        return proxies;
    }

    private static @Nullable String single(HttpServerRequest http, CharSequence header) {
        String value = null;
        for (String other : http.headers().getAll(header)) {
            if (value != null && !value.equals(other)) {
                throw new BadInputException(header + " is sent twice with different values");
            }
            value = other;
        }
        return value;
    }

    /** The server hands over each byte as one character. */
    private static String strict(String header, String bytes) {
        try {
            return CaseFolding.isAscii(bytes)
                    ? bytes
                    : UTF_8.newDecoder().decode(ISO_8859_1.encode(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw new BadInputException(header + " is not UTF-8");
        }
    }

    private static String lenient(String bytes) {
        return CaseFolding.isAscii(bytes) ? bytes : new String(bytes.getBytes(ISO_8859_1), UTF_8);
    }
}
