package dev.sluice.server.proxy.backend;

import dev.sluice.rules.request.Request;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A backend's address, and the host name to send to it.
 *
 * @param hostHeader whether {@code Host} carries the client's value or the backend's own name
 */
public record Upstream(boolean usesTls, String host, int port, HostHeader hostHeader) {
    private static final Pattern URL = Pattern.compile("(https?)://([\\w.-]+|\\[[\\p{XDigit}:.]+])(?::(\\d{1,5}))?/?");
    private static final Pattern ORIGIN =
            Pattern.compile("(?i)(?:(https?):)?//(\\[[^/]*]|[^/?#:@]+)(?::(\\d{1,5}))?(?=[/?#]|$)");
    private static final Set<String> THIS_MACHINE = Set.of("localhost", "127.0.0.1", "[::1]", "0.0.0.0");

    public enum HostHeader {
        CLIENT,
        UPSTREAM
    }

    /**
     * Parses a URL without a path, and returns null for anything else. An {@code https} backend gets its own name in
     * {@code Host} by default, because it is usually a third-party service that accepts no other.
     */
    public static @Nullable Upstream parse(String text) {
        Matcher url = URL.matcher(text.strip());
        if (!url.matches()) {
            return null;
        }
        boolean tls = url.group(1).equals("https");
        int port = url.group(3) == null ? usualPort(tls) : Integer.parseInt(url.group(3));
        return port == 0 || port > 65_535
                ? null
                : new Upstream(tls, url.group(2), port, tls ? HostHeader.UPSTREAM : HostHeader.CLIENT);
    }

    public Upstream with(HostHeader chosen) {
        return new Upstream(usesTls, host, port, chosen);
    }

    /** The backend's own value for {@code Host}. */
    public String authority() {
        return port == usualPort(usesTls) ? host : host + ":" + port;
    }

    /** The host without the brackets of an IPv6 address. */
    String name() {
        return host.startsWith("[") ? host.substring(1, host.length() - 1) : host;
    }

    private static int usualPort(boolean tls) {
        return tls ? 443 : 80;
    }

    /** Rewrites a {@code Location} that points at the backend itself to the scheme and host that the client used. */
    public String publicLocation(String location, String scheme, String publicHost, String path) {
        Matcher origin = ORIGIN.matcher(location);
        if (!origin.lookingAt()
                || (origin.group(1) != null && !origin.group(1).equalsIgnoreCase(usesTls ? "https" : "http"))
                || port() != (origin.group(3) == null ? usualPort(usesTls) : Integer.parseInt(origin.group(3)))) {
            return location;
        }
        String named = Request.normalHost(origin.group(2));
        String own = Request.normalHost(host);
        // nginx builds redirects from the name in Host and its own port, so rewrite those too. Port 443 is left alone,
        // because that is a redirect to HTTPS.
        boolean joined = hostHeader == HostHeader.CLIENT
                && port() != 443
                && named.equals(Request.normalHost(publicHost))
                // In development, that port on localhost often belongs to a different container, so there rewrite only
                // a redirect to below the requested path.
                && (!THIS_MACHINE.contains(named) || location.startsWith(path + "/", origin.end()));
        return joined || named.equals(own) || (THIS_MACHINE.contains(named) && THIS_MACHINE.contains(own))
                ? scheme + "://" + publicHost + location.substring(origin.end())
                : location;
    }
}
