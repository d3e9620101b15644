package dev.sluice.server.proxy.head;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.ReportedCost;
import dev.sluice.server.proxy.backend.ResponseDecoder;
import dev.sluice.server.proxy.backend.Upstream;
import io.netty.handler.codec.DateFormatter;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.util.AsciiString;
import java.util.Date;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the headers of a backend's response into those that the client gets. */
public final class ResponseHeaders {
    public static final AsciiString KEEP_ALIVE = AsciiString.cached("keep-alive");

    /** These describe one connection, so they do not go on to the next. */
    private static final List<AsciiString> HOP_BY_HOP = Stream.of(
                    "connection",
                    "proxy-connection",
                    "keep-alive",
                    "proxy-authenticate",
                    "proxy-authorization",
                    "te",
                    "transfer-encoding",
                    "upgrade")
            .map(AsciiString::cached)
            .toList();

    private static final AsciiString LEGACY_REMAINING = AsciiString.cached("X-RateLimit-Remaining");

    private record Second(long epochSecond, AsciiString text) {}

    /** The cached {@code Date} value. A race is harmless, because the record is immutable. */
    private static Second second = new Second(0, AsciiString.EMPTY_STRING);

    private ResponseHeaders() {}

    public static void removeHopByHop(HttpHeaders headers) {
        for (String line : headers.getAll(HttpHeaderNames.CONNECTION)) {
            for (String option : line.equalsIgnoreCase("keep-alive") ? new String[0] : line.split(",", -1)) {
                // Never remove Content-* headers. Without its length, a body would be read as the next message. Without
                // its type, the backend could parse it differently from the rules.
                if (!option.strip().regionMatches(true, 0, "content-", 0, 8)) {
                    headers.remove(option.strip());
                }
            }
        }
        for (int i = 0; i < HOP_BY_HOP.size(); i++) {
            headers.remove(HOP_BY_HOP.get(i));
        }
    }

    /**
     * Whether the connection can be reused after this response. A backend may wrongly send a body where none is
     * allowed, which would be mistaken for the next response, so a {@code shared} connection is closed after
     * {@code HEAD}.
     */
    public static boolean allowsReuse(HttpRequest request, HttpResponse response, boolean shared) {
        boolean chunked = HttpUtil.isTransferEncodingChunked(response);
        long length = HttpUtil.getContentLength(response, -1L);
        boolean toHead = request.method().equals(HttpMethod.HEAD);
        boolean plainlyEnded =
                toHead ? !shared : ResponseDecoder.hasNoBody(response, false) ? length <= 0 : chunked || length >= 0;
        return plainlyEnded
                && !request.headers().contains(HttpHeaderNames.CONNECTION)
                && HttpUtil.isKeepAlive(response);
    }

    /** {@code forwarded} is the request as the backend got it. */
    public static void prepare(
            HttpResponse response, HttpRequest forwarded, Upstream upstream, @Nullable String clientsHost) {
        HttpHeaders headers = response.headers();
        String upgrade = response.status().code() == 101 ? headers.get(HttpHeaderNames.UPGRADE) : null;
        removeHopByHop(headers);
        if (upgrade != null) {
            headers.add("Connection", "Upgrade").add("Upgrade", upgrade);
        }
        if (headers.contains(HttpHeaderNames.TRAILER, ReportedCost.HEADER, true)) {
            headers.remove(HttpHeaderNames.TRAILER);
        }
        String location = headers.get(HttpHeaderNames.LOCATION);
        if (location != null && clientsHost != null) {
            // Rewrite redirects to the backend's own address, so that the client does not bypass the proxy.
            String scheme = forwarded.headers().get(RequestHeaders.PROTO).regionMatches(true, 0, "https", 0, 5)
                    ? "https"
                    : "http";
            String rewritten = upstream.publicLocation(
                    location, scheme, clientsHost, forwarded.uri().split("\\?", 2)[0]);
            if (!rewritten.equals(location)) {
                headers.set("Location", rewritten);
            }
        }
    }

    /**
     * Adds Sluice's rate limit headers to the backend's. The IETF draft headers are lists, so Sluice appends its items.
     * For the legacy headers, the set with fewer requests remaining wins.
     */
    public static void addLimits(HttpHeaders headers, Decision decision, LimitHeaders limits) {
        String backendsLeft = headers.get(LEGACY_REMAINING);
        Charge tightest = backendsLeft == null ? null : decision.tightest();
        boolean backendWins = tightest != null
                && backendsLeft.matches("\\d{1,18}")
                && Long.parseLong(backendsLeft) <= tightest.tightest().remaining();
        limits.writeLimits(decision, (name, value) -> {
            if (name.charAt(0) == 'X') {
                if (!backendWins) {
                    headers.set(name, value);
                }
            } else if (headers.contains(name)) {
                headers.set(name, String.join(", ", headers.getAll(name)) + ", " + value);
            } else {
                headers.add(name, value);
            }
        });
    }

    /** Returns the current time, formatted for the {@code Date} header of Sluice's own responses. */
    @SuppressWarnings("JavaUtilDate") // Netty's formatter takes nothing else.
    public static AsciiString date() {
        long millis = System.currentTimeMillis();
        Second known = second;
        if (known.epochSecond() != millis / 1_000) {
            known = new Second(millis / 1_000, AsciiString.cached(DateFormatter.format(new Date(millis))));
            second = known;
        }
        return known.text();
    }
}
