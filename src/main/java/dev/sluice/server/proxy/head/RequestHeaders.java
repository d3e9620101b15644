package dev.sluice.server.proxy.head;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.Identity;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.backend.ProxyRoute;
import dev.sluice.server.proxy.backend.Upstream;
import dev.sluice.support.text.Words;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.util.AsciiString;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Decides which of a request's headers pass the proxy, and adds those that tell the backend who the client is. */
public final class RequestHeaders {
    static final AsciiString PROTO = AsciiString.cached("X-Forwarded-Proto");

    private static final AsciiString CLIENT_ID = AsciiString.cached("X-Client-Id");
    private static final AsciiString FOR = AsciiString.cached("X-Forwarded-For");
    private static final AsciiString HOST = AsciiString.cached("X-Forwarded-Host");
    private static final AsciiString HTTP2_SETTINGS = AsciiString.cached("http2-settings");

    private static final Set<HttpMethod> USUALLY_BODILESS =
            Set.of(HttpMethod.GET, HttpMethod.HEAD, HttpMethod.OPTIONS, HttpMethod.TRACE);

    /** The other end of a client's connection: its address as text, whether it is a trusted proxy, and whether it uses TLS. */
    public record Peer(String address, boolean trusted, boolean secure) {}

    private RequestHeaders() {}

    /** Rewrites the client's headers for the backend, and returns whether they ask for a protocol upgrade. */
    public static boolean prepare(
            HttpRequest request,
            Peer peer,
            Attributes attributes,
            ProxyRoute route,
            @Nullable String clientsName,
            boolean canUpgrade) {
        HttpHeaders headers = request.headers();
        String upgrade = canUpgrade ? upgrade(headers) : null;
        boolean chunked = headers.contains(HttpHeaderNames.TRANSFER_ENCODING);
        boolean takesTrailers = headers.containsValue(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS, true);
        String host = headers.get(HttpHeaderNames.HOST);
        ResponseHeaders.removeHopByHop(headers);
        headers.remove(HttpHeaderNames.EXPECT).remove(HTTP2_SETTINGS);
        ForgedHeaders.remove(headers, attributes, peer.trusted());
        Identity.ApiKeys keys = attributes.identity().apiKeys();
        if (keys != null && route.headers().keySet().stream().anyMatch(keys::comeIn)) {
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
        } else if (USUALLY_BODILESS.contains(request.method()) && HeadChecks.hasBody(request)) {
            // A backend that ignores this body would parse it as further requests, which would bypass the limits.
            headers.add(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        }
        headers.set(
                FOR,
                headers.contains(FOR)
                        ? String.join(", ", headers.getAll(FOR)) + ", " + peer.address()
                        : peer.address());
        if (!headers.contains(PROTO)) {
            headers.add(PROTO, peer.secure() ? "https" : "http");
        }
        if (host != null && !headers.contains(HOST)) {
            headers.add(HOST, host);
        }
        if (clientsName != null && !attributes.isSecret(Request.CLIENT)) {
            // Netty writes one byte per character, so pass the name's UTF-8 bytes as ISO-8859-1.
            headers.add(
                    CLIENT_ID,
                    HeadChecks.isVisibleAscii(clientsName)
                            ? clientsName
                            : new String(Words.printable(clientsName).strip().getBytes(UTF_8), ISO_8859_1));
        }
        return upgrade != null;
    }

    /**
     * Returns the protocols to upgrade to, or null. An upgrade to {@code h2c} is ignored, because the client could then
     * tunnel requests past the proxy.
     */
    public static @Nullable String upgrade(HttpHeaders headers) {
        if (!headers.contains(HttpHeaderNames.UPGRADE)
                || !headers.containsValue(HttpHeaderNames.CONNECTION, HttpHeaderValues.UPGRADE, true)) {
            return null;
        }
        String protocols = String.join(", ", headers.getAll(HttpHeaderNames.UPGRADE));
        return protocols.toLowerCase(Locale.ROOT).contains("h2c") ? null : protocols;
    }

    /** Sets the headers that depend on the chosen backend, or come from the settings. */
    public static void address(
            HttpHeaders headers, Upstream upstream, @Nullable String clientsHost, Map<String, String> fixed) {
        String host = clientsHost != null && upstream.hostHeader() == Upstream.HostHeader.CLIENT
                ? clientsHost
                : upstream.authority();
        if (!headers.contains(HttpHeaderNames.HOST, host, false)) {
            headers.set("Host", host);
        }
        fixed.forEach(headers::set);
    }
}
