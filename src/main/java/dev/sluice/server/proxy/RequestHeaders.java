package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.Identity;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.backend.Upstream;
import dev.sluice.support.text.Words;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Checks a request's head, decides which of its headers pass the proxy, and adds those that tell the backend who the client is. */
final class RequestHeaders {
    static final String ALLOWED = "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS";
    static final AsciiString PROTO = AsciiString.cached("X-Forwarded-Proto");

    private static final AsciiString CLIENT_ID = AsciiString.cached("X-Client-Id");
    private static final AsciiString FOR = AsciiString.cached("X-Forwarded-For");
    private static final AsciiString HOST = AsciiString.cached("X-Forwarded-Host");
    private static final AsciiString HTTP2_SETTINGS = AsciiString.cached("http2-settings");
    private static final Pattern ABSOLUTE = Pattern.compile("(?i)https?://([^/?#@]+)(.*)", Pattern.DOTALL);

    /** Backends trust these headers, so only a trusted proxy may send them. */
    private static final Set<String> FORWARDING = Set.of("forwarded", "x-real-ip", "x-original-url", "x-rewrite-url");

    /**
     * These are forwarded even if Sluice does not accept them as the client's identity, because the backend needs them.
     */
    private static final Set<String> CREDENTIALS = Set.of("authorization", "cookie", "x-api-key");

    private static final Set<HttpMethod> USUALLY_BODILESS =
            Set.of(HttpMethod.GET, HttpMethod.HEAD, HttpMethod.OPTIONS, HttpMethod.TRACE);

    private RequestHeaders() {}

    /**
     * Returns what is wrong with the request, or null if it is valid. A valid request's target is rewritten as an ASCII
     * path and query.
     */
    static @Nullable Problem check(HttpRequest request, boolean addsSecrets) {
        Throwable cause = request.decoderResult().cause();
        if (cause != null) {
            return Answers.problem(
                    cause instanceof TooLongHttpLineException
                            ? 414
                            : cause instanceof TooLongHttpHeaderException ? 431 : 400);
        } else if (!isFramedPlainly(request) || request.protocolVersion().majorVersion() != 1) {
            return Answers.problem(400);
        } else if (addsSecrets && request.method().equals(HttpMethod.TRACE)) {
            // A backend echoes the headers of a TRACE, which would leak the configured upstream headers.
            return Answers.problem(405);
        } else if (request.method().equals(HttpMethod.CONNECT)) {
            return new Problem(400, "The proxy does not support CONNECT");
        } else if (request.uri().indexOf('#') >= 0) {
            // No browser sends a fragment, and servers disagree on the path of a target that has one.
            return new Problem(400, "The request's target has a #");
        }
        List<String> hosts = request.headers().getAll(HttpHeaderNames.HOST);
        if (hosts.isEmpty()
                ? request.protocolVersion().minorVersion() > 0
                : hosts.size() > 1 || !isHost(hosts.get(0))) {
            return new Problem(400, "The request needs exactly one valid Host");
        }
        Matcher absolute = request.uri().startsWith("/") ? null : ABSOLUTE.matcher(request.uri());
        if (absolute != null && absolute.matches() && isHost(absolute.group(1))) {
            request.headers().set(HttpHeaderNames.HOST, absolute.group(1));
            request.setUri(absolute.group(2).startsWith("/") ? absolute.group(2) : "/" + absolute.group(2));
        } else if (absolute != null
                && !(request.uri().equals("*") && request.method().equals(HttpMethod.OPTIONS))) {
            return new Problem(400, "The request's path does not start with a slash");
        }
        return isVisibleAscii(request.uri()) ? null : escapeTarget(request);
    }

    private static boolean isHost(String text) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c <= ' ' || c >= 0x7f || c == '/' || c == '@' || c == ',' || c == '\\') {
                return false;
            }
        }
        return !text.isEmpty();
    }

    private static @Nullable Problem escapeTarget(HttpRequest request) {
        StringBuilder ascii = new StringBuilder();
        for (int i = 0; i < request.uri().length(); i++) {
            char c = request.uri().charAt(i);
            if (c <= ' ' || c == 0x7f) {
                return new Problem(400, "The request's target has a space or a control character");
            }
            ascii.append(c > 0x7f ? "%" + HexFormat.of().withUpperCase().toHexDigits((byte) c) : c);
        }
        request.setUri(ascii.toString());
        return null;
    }

    /**
     * Whether the message has no transfer encoding, or just {@code chunked} in HTTP/1.1. Servers disagree on where any
     * other message ends, which allows request smuggling.
     */
    static boolean isFramedPlainly(HttpMessage message) {
        HttpHeaders headers = message.headers();
        return !headers.contains(HttpHeaderNames.TRANSFER_ENCODING)
                || ("chunked".equalsIgnoreCase(String.join(",", headers.getAll(HttpHeaderNames.TRANSFER_ENCODING)))
                        && message.protocolVersion().minorVersion() > 0);
    }

    static boolean hasBody(HttpRequest request) {
        return request.headers().contains(HttpHeaderNames.TRANSFER_ENCODING)
                || HttpUtil.getContentLength(request, 0L) > 0;
    }

    /** Rewrites the client's headers for the backend, and returns whether they ask for a protocol upgrade. */
    static boolean prepare(HttpRequest request, Client client, @Nullable String clientsName, boolean canUpgrade) {
        HttpHeaders headers = request.headers();
        String upgrade = canUpgrade ? upgrade(headers) : null;
        boolean chunked = headers.contains(HttpHeaderNames.TRANSFER_ENCODING);
        boolean takesTrailers = headers.containsValue(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS, true);
        String host = headers.get(HttpHeaderNames.HOST);
        ResponseHeaders.removeHopByHop(headers);
        headers.remove(HttpHeaderNames.EXPECT).remove(HTTP2_SETTINGS);
        Attributes attributes = client.proxy().parts.limiter().rules().attributes();
        removeUnfit(headers, attributes, client.trusted());
        Identity.ApiKeys keys = attributes.identity().apiKeys();
        if (keys != null
                && client.proxy().options.upstreamHeaders().keySet().stream().anyMatch(keys::comeIn)) {
            // The backend is sent a configured key, so it is a third party that must not see the client's key.
            keys.headers().forEach(headers::remove);
        }
        if (chunked) {
            headers.add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        }
        if (takesTrailers) {
            headers.add(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS);
        }
        if (upgrade != null) {
            headers.add(HttpHeaderNames.CONNECTION, "Upgrade").add(HttpHeaderNames.UPGRADE, upgrade);
        } else if (USUALLY_BODILESS.contains(request.method()) && hasBody(request)) {
            // A backend that ignores this body would parse it as further requests, which would bypass the limits.
            headers.add(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        }
        headers.set(
                FOR,
                headers.contains(FOR)
                        ? String.join(", ", headers.getAll(FOR)) + ", " + client.address()
                        : client.address());
        if (!headers.contains(PROTO)) {
            headers.add(PROTO, client.proxy().tls.servesClients() ? "https" : "http");
        }
        if (host != null && !headers.contains(HOST)) {
            headers.add(HOST, host);
        }
        if (clientsName != null && !attributes.isSecret(Request.CLIENT)) {
            // Netty writes one byte per character, so pass the name's UTF-8 bytes as ISO-8859-1.
            headers.add(
                    CLIENT_ID,
                    isVisibleAscii(clientsName)
                            ? clientsName
                            : new String(Words.printable(clientsName).strip().getBytes(UTF_8), ISO_8859_1));
        }
        return upgrade != null;
    }

    /**
     * Returns the protocols to upgrade to, or null. An upgrade to {@code h2c} is ignored, because the client could then
     * tunnel requests past the proxy.
     */
    private static @Nullable String upgrade(HttpHeaders headers) {
        if (!headers.contains(HttpHeaderNames.UPGRADE)
                || !headers.containsValue(HttpHeaderNames.CONNECTION, HttpHeaderValues.UPGRADE, true)) {
            return null;
        }
        String protocols = String.join(", ", headers.getAll(HttpHeaderNames.UPGRADE));
        return protocols.toLowerCase(Locale.ROOT).contains("h2c") ? null : protocols;
    }

    /** Sets the headers that depend on the chosen backend, or come from the settings. */
    static void address(
            HttpHeaders headers, Upstream upstream, @Nullable String clientsHost, Map<String, String> fixed) {
        String host = clientsHost != null && upstream.hostHeader() == Upstream.HostHeader.CLIENT
                ? clientsHost
                : upstream.authority();
        if (!headers.contains(HttpHeaderNames.HOST, host, false)) {
            headers.set("Host", host);
        }
        fixed.forEach(headers::set);
    }

    /** Removes the headers or trailers that a backend could mistake for ones set by Sluice or a trusted proxy. */
    static void removeUnfit(HttpHeaders headers, Attributes attributes, boolean trusted) {
        List<CharSequence> unfit = new ArrayList<>();
        for (Iterator<Map.Entry<CharSequence, CharSequence>> all = headers.iteratorCharSequence(); all.hasNext(); ) {
            CharSequence name = all.next().getKey();
            if (mayMislead(name, attributes)
                    && isUnfit(name.toString().toLowerCase(Locale.ROOT), attributes, trusted)) {
                unfit.add(name);
            }
        }
        unfit.forEach(headers::remove);
    }

    /** A cheap pre-check that lets most headers skip the full test. */
    private static boolean mayMislead(CharSequence name, Attributes attributes) {
        int first = name.charAt(0) | 0x20;
        boolean may = first == 'x' || first == 'f';
        for (int i = 0; !may && i < attributes.claimedHeaders().size(); i++) {
            may = attributes.claimedHeaders().get(i).header().length() == name.length();
        }
        return may;
    }

    private static boolean isUnfit(String name, Attributes attributes, boolean trusted) {
        String seen = asBackendsSeeIt(name);
        boolean forwarding = seen.startsWith("x-forwarded-") || FORWARDING.contains(seen);
        return seen.equals("x-client-id")
                || (forwarding && !(trusted && seen.equals(name)))
                || isForged(name, seen, attributes, trusted);
    }

    /** Normalizes a header name as CGI-style servers do, which treat all punctuation alike. */
    private static String asBackendsSeeIt(String name) {
        char[] seen = name.toLowerCase(Locale.ROOT).toCharArray();
        for (int i = 0; i < seen.length; i++) {
            seen[i] = Character.isLetterOrDigit(seen[i]) ? seen[i] : '-';
        }
        return new String(seen);
    }

    /**
     * Whether the backend could mistake this header for one that the rules name and Sluice has trusted, although Sluice
     * has not trusted it.
     */
    private static boolean isForged(String name, String seen, Attributes attributes, boolean trusted) {
        for (HeaderSource source : attributes.claimedHeaders()) {
            if (asBackendsSeeIt(source.header()).equals(seen)) {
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
        return CREDENTIALS.contains(name) || (keys != null && keys.comeIn(name));
    }

    private static boolean isVisibleAscii(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) <= ' ' || text.charAt(i) >= 0x7f) {
                return false;
            }
        }
        return true;
    }
}
