package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.Identity;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Decides which headers pass the proxy, and adds those that tell the backend who the client is. */
final class ProxyHeaders {
    private static final CharSequence CLIENT_ID = HttpHeaders.createOptimized("X-Client-Id");
    private static final CharSequence FOR = HttpHeaders.createOptimized("X-Forwarded-For");
    private static final CharSequence PROTO = HttpHeaders.createOptimized("X-Forwarded-Proto");
    private static final CharSequence HOST = HttpHeaders.createOptimized("X-Forwarded-Host");

    /** These describe one connection, so they do not go on to the next. */
    private static final Set<String> HOP_BY_HOP = Set.of(
            "connection",
            "proxy-connection",
            "keep-alive",
            "proxy-authenticate",
            "proxy-authorization",
            "te",
            "trailer",
            "transfer-encoding",
            "upgrade",
            "http2-settings",
            "expect",
            "host");

    /** Backends believe these, so only a trusted proxy may send them. */
    private static final Set<String> FORWARDING = Set.of("forwarded", "x-real-ip", "x-original-url", "x-rewrite-url");

    /** A backend needs these even when Sluice cannot take them for a name. */
    private static final Set<String> CREDENTIALS = Set.of("authorization", "cookie", "x-api-key");

    private ProxyHeaders() {}

    /** The headers for the backend, except for the client's name. {@code trusted} says that the peer is a trusted proxy. */
    static MultiMap forBackend(HttpServerRequest request, Upstream upstream, Attributes attributes, boolean trusted) {
        MultiMap headers = HttpHeaders.headers();
        copy(request.headers(), headers, name -> {
            // Some backends read an underscore as a hyphen.
            String seen = name.replace('_', '-');
            return !seen.equals("x-client-id")
                    && !isForged(name, attributes, trusted)
                    && (trusted || !(seen.startsWith("x-forwarded-") || FORWARDING.contains(seen)));
        });
        if (request.version() == HttpVersion.HTTP_2 && headers.contains(HttpHeaders.COOKIE)) {
            headers.set(HttpHeaders.COOKIE, String.join("; ", headers.getAll(HttpHeaders.COOKIE)));
        }
        String peer = request.remoteAddress().hostAddress();
        headers.set(FOR, headers.contains(FOR) ? String.join(", ", headers.getAll(FOR)) + ", " + peer : peer);
        if (!headers.contains(PROTO)) {
            headers.set(PROTO, request.isSSL() ? "https" : "http");
        }
        String host = host(request);
        if (host != null && !headers.contains(HOST)) {
            headers.set(HOST, host);
        }
        if (host != null && upstream.hostHeader() == Upstream.HostHeader.CLIENT) {
            headers.set(HttpHeaders.HOST, host);
        }
        return headers;
    }

    private static @Nullable String host(HttpServerRequest request) {
        String header = request.getHeader(HttpHeaders.HOST);
        return header == null && request.authority() != null
                ? request.authority().toString()
                : header;
    }

    /** Keeps a redirect from leading the client past the proxy. {@code forwarded} has the headers that the backend got. */
    static void rewriteLocation(HttpServerRequest request, MultiMap forwarded, Upstream upstream) {
        MultiMap response = request.response().headers();
        String location = response.get(HttpHeaders.LOCATION);
        String host = location == null ? null : host(request);
        if (location != null && host != null) {
            String scheme = forwarded.get(PROTO).regionMatches(true, 0, "https", 0, 5) ? "https" : "http";
            response.set(HttpHeaders.LOCATION, upstream.publicLocation(location, scheme, host, request.path()));
        }
    }

    /** Whether the backend could take this for a header of the rules' table that Sluice has believed, though it has not. */
    private static boolean isForged(String name, Attributes attributes, boolean trusted) {
        for (HeaderSource source : attributes.claimedHeaders()) {
            if (source.header().replace('_', '-').equalsIgnoreCase(name.replace('_', '-'))) {
                return !HeaderSource.isDescriptive(name)
                        && !isCredential(name, attributes)
                        && attributes.headers().stream()
                                .noneMatch(believed ->
                                        believed.header().equalsIgnoreCase(name) && believed.isBelieved(trusted));
            }
        }
        return false;
    }

    private static boolean isCredential(String name, Attributes attributes) {
        Identity.ApiKeys keys = attributes.identity().apiKeys();
        return CREDENTIALS.contains(name) || (keys != null && keys.header().equalsIgnoreCase(name));
    }

    /** A header holds one byte in each character. */
    static void nameClient(MultiMap headers, @Nullable String client) {
        if (client != null) {
            headers.set(
                    CLIENT_ID,
                    isVisibleAscii(client)
                            ? client
                            : new String(Words.printable(client).getBytes(UTF_8), ISO_8859_1));
        }
    }

    private static boolean isVisibleAscii(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) <= ' ' || text.charAt(i) >= 0x7f) {
                return false;
            }
        }
        return true;
    }

    /** Copies the end-to-end headers whose name, in lower case, is wanted. */
    static void copy(MultiMap from, MultiMap to, Predicate<String> wanted) {
        Set<String> named = connectionOptions(from);
        for (Map.Entry<String, String> header : from) {
            String name = header.getKey().toLowerCase(Locale.ROOT);
            // Without its length a body would be read as the next request, so Connection cannot take that away.
            boolean ofThisHop = HOP_BY_HOP.contains(name) || (named.contains(name) && !name.equals("content-length"));
            if (!ofThisHop && !name.startsWith(":") && wanted.test(name)) {
                to.add(header.getKey(), header.getValue());
            }
        }
    }

    private static Set<String> connectionOptions(MultiMap headers) {
        String first = headers.get(HttpHeaders.CONNECTION);
        if (first == null
                || (first.equalsIgnoreCase("keep-alive")
                        && headers.getAll(HttpHeaders.CONNECTION).size() == 1)) {
            return Set.of();
        }
        Set<String> options = new HashSet<>();
        for (String line : headers.getAll(HttpHeaders.CONNECTION)) {
            for (String option : line.split(",", -1)) {
                options.add(option.strip().toLowerCase(Locale.ROOT));
            }
        }
        return options;
    }

    /** Whether the request is sure to have no body, and asks for no upgrade. Over HTTP/2 only its end would show that. */
    static boolean endsWithItsHead(HttpServerRequest request) {
        MultiMap headers = request.headers();
        return request.version() != HttpVersion.HTTP_2
                && !headers.contains(HttpHeaders.CONTENT_LENGTH)
                && !headers.contains(HttpHeaders.TRANSFER_ENCODING)
                && !headers.contains(HttpHeaders.UPGRADE);
    }

    static boolean asksForWebSocket(HttpServerRequest request) {
        return request.version() == HttpVersion.HTTP_1_1
                && request.headers().contains(HttpHeaders.UPGRADE)
                && request.method().equals(HttpMethod.GET)
                && connectionOptions(request.headers()).contains("upgrade");
    }

    /** The path and query for the backend's request line. Throws {@link BadInputException} if they would break it. */
    static String target(HttpServerRequest request) {
        String path = requireNonNullElse(request.path(), "");
        if (!path.startsWith("/") && !(path.equals("*") && request.method().equals(HttpMethod.OPTIONS))) {
            throw new BadInputException("The request's path does not start with a slash");
        }
        String target = request.query() == null ? path : path + "?" + request.query();
        if (isVisibleAscii(target)) {
            return target;
        }
        StringBuilder ascii = new StringBuilder(target.length());
        for (int i = 0; i < target.length(); i++) {
            char c = target.charAt(i);
            if (c <= ' ' || c == 0x7f) {
                throw new BadInputException("The request's target has a space or a control character");
            } else if (c > 0x7f) {
                ascii.append('%').append(HexFormat.of().withUpperCase().toHexDigits((byte) c));
            } else {
                ascii.append(c);
            }
        }
        return ascii.toString();
    }
}
