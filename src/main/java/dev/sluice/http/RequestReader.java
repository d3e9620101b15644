package dev.sluice.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.request.Address;
import dev.sluice.request.AddressRanges;
import dev.sluice.request.Request;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.RuleSet.HeaderSource;
import dev.sluice.util.BadInputException;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.HostAndPort;
import io.vertx.core.net.SocketAddress;
import java.net.URI;
import java.nio.charset.CharacterCodingException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Draws a request's attributes from HTTP. Throws {@link BadInputException} where they are unclear. */
public final class RequestReader {
    /** The key under which a guarded resource finds the client's name or address in its routing context. */
    public static final String CLIENT = "sluice.client";

    private static final CharSequence FOR = HttpHeaders.createOptimized("X-Forwarded-For");
    private static final CharSequence URI = HttpHeaders.createOptimized("X-Forwarded-Uri");
    private static final CharSequence METHOD = HttpHeaders.createOptimized("X-Forwarded-Method");
    private static final CharSequence HOST = HttpHeaders.createOptimized("X-Forwarded-Host");

    private record Peer(String text, @Nullable Address address) {}

    /**
     * Recent peers, parsed: behind a balancer they are always the same few. Races are harmless, as a peer is immutable.
     */
    private final @Nullable Peer[] peers = new Peer[64];

    private final AddressRanges trustedProxies;

    public RequestReader(AddressRanges trustedProxies) {
        this.trustedProxies = trustedProxies;
    }

    /** A request that came to this service itself. */
    public Request direct(HttpServerRequest http, RuleSet rules) {
        Request.Builder request = Request.builder()
                .from(address(http))
                .with(Request.METHOD, http.method().name())
                .with(Request.PATH, lenient(requireNonNullElse(http.path(), "/")))
                .with(Request.HOST, host(http));
        return withHeaders(request, http, rules);
    }

    /** The address that a request came from, which a trusted proxy may tell. */
    public @Nullable Address address(HttpServerRequest http) {
        Address peer = peer(http);
        return trustedProxies.contains(peer) ? origin(http, peer) : peer;
    }

    /** The request that a load balancer describes. The balancer counts as a trusted proxy. */
    public Request forwarded(HttpServerRequest http, RuleSet rules) {
        String uri = single(http, URI);
        if (uri == null || uri.isBlank()) {
            throw new BadInputException("X-Forwarded-Uri is missing");
        }
        Request.Builder request = Request.builder()
                .from(origin(http, peer(http)))
                .with(Request.METHOD, single(http, METHOD))
                .with(Request.PATH, lenient(uri))
                .with(Request.HOST, single(http, HOST));
        return withHeaders(request, http, rules);
    }

    /** HTTP/2 has no such header, but reading it spares HTTP/1 a parse that few rules need. */
    private static @Nullable String host(HttpServerRequest http) {
        String header = http.headers().get(HttpHeaders.HOST);
        HostAndPort authority = header == null ? http.authority() : null;
        return authority == null ? header : authority.host();
    }

    @Nullable
    public Address peer(HttpServerRequest http) {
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

    /** Walks {@code X-Forwarded-For} from the right, where trusted proxies write, to the first hop that is not one. */
    private @Nullable Address origin(HttpServerRequest http, @Nullable Address proxy) {
        List<String> lines = http.headers().getAll(FOR);
        Address origin = proxy;
        for (int i = lines.size() - 1; i >= 0; i--) {
            String line = lines.get(i);
            for (int end = line.length(); end >= 0; ) {
                int comma = line.lastIndexOf(',', end - 1);
                Address hop =
                        Address.parseWithPort(line.substring(comma + 1, end).strip());
                if (hop == null) {
                    return origin;
                } else if (!trustedProxies.contains(hop)) {
                    return hop;
                }
                origin = hop;
                end = comma;
            }
        }
        return origin;
    }

    private static Request withHeaders(Request.Builder request, HttpServerRequest http, RuleSet rules) {
        for (HeaderSource source : rules.headers()) {
            String value = single(http, source.header());
            request.with(source.attribute(), value == null ? null : strict(source.header(), value));
        }
        return request.build();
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
            return isAscii(bytes)
                    ? bytes
                    : UTF_8.newDecoder().decode(ISO_8859_1.encode(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw new BadInputException(header + " is not UTF-8");
        }
    }

    private static String lenient(String bytes) {
        return isAscii(bytes) ? bytes : new String(bytes.getBytes(ISO_8859_1), UTF_8);
    }

    private static boolean isAscii(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) > 0x7f) {
                return false;
            }
        }
        return true;
    }
}
