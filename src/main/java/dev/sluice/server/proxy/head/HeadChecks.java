package dev.sluice.server.proxy.head;

import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Checks that the head of a message is well formed, so that the proxy and its peers read it in the same way. */
public final class HeadChecks {
    public static final String ALLOWED = "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS";
    private static final Pattern ABSOLUTE = Pattern.compile("(?i)https?://([^/?#@]+)(.*)", Pattern.DOTALL);

    private HeadChecks() {}

    /**
     * Returns what is wrong with the request, or null if it is valid. A valid request's target is rewritten as an ASCII
     * path and query.
     */
    public static @Nullable Problem check(HttpRequest request, boolean addsSecrets) {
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
    public static boolean isFramedPlainly(HttpMessage message) {
        HttpHeaders headers = message.headers();
        return !headers.contains(HttpHeaderNames.TRANSFER_ENCODING)
                || ("chunked".equalsIgnoreCase(String.join(",", headers.getAll(HttpHeaderNames.TRANSFER_ENCODING)))
                        && message.protocolVersion().minorVersion() > 0);
    }

    public static boolean hasBody(HttpRequest request) {
        return request.headers().contains(HttpHeaderNames.TRANSFER_ENCODING)
                || HttpUtil.getContentLength(request, 0L) > 0;
    }

    static boolean isVisibleAscii(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) <= ' ' || text.charAt(i) >= 0x7f) {
                return false;
            }
        }
        return true;
    }
}
