package dev.sluice.server.proxy;

import dev.sluice.rules.request.Request;
import java.net.URI;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The backend's address, and the name by which it is asked.
 *
 * @param hostHeader whose name the backend gets in {@code Host}
 */
public record Upstream(URI url, HostHeader hostHeader) {
    private static final Pattern ORIGIN =
            Pattern.compile("(?i)(?:(https?):)?//(\\[[^/]*]|[^/?#:@]+)(?::(\\d{1,5}))?(?=[/?#]|$)");
    private static final Set<String> THIS_MACHINE = Set.of("localhost", "127.0.0.1", "[::1]", "0.0.0.0");

    public enum HostHeader {
        CLIENT,
        UPSTREAM
    }

    /** An {@code https} backend is usually somebody else's service, which answers only to its own name. */
    public Upstream(URI url) {
        this(url, url.getScheme().equals("https") ? HostHeader.UPSTREAM : HostHeader.CLIENT);
    }

    boolean usesTls() {
        return url.getScheme().equals("https");
    }

    int port() {
        return url.getPort() >= 0 ? url.getPort() : usualPort();
    }

    private int usualPort() {
        return usesTls() ? 443 : 80;
    }

    /** A {@code Location} that points at the backend itself is given the scheme and the host that the client used. */
    String publicLocation(String location, String scheme, String host, String path) {
        Matcher origin = ORIGIN.matcher(location);
        if (!origin.lookingAt()
                || (origin.group(1) != null && !origin.group(1).equalsIgnoreCase(url.getScheme()))
                || port() != (origin.group(3) == null ? usualPort() : Integer.parseInt(origin.group(3)))) {
            return location;
        }
        String named = Request.normalHost(origin.group(2));
        String own = Request.normalHost(url.getHost());
        // nginx joins the name in Host to its own port. Port 443 is left alone, because that is a redirect to TLS.
        boolean joined = hostHeader == HostHeader.CLIENT
                && port() != 443
                && named.equals(Request.normalHost(host))
                // In development, that port of localhost often belongs to another container than the backend.
                && (!THIS_MACHINE.contains(named) || location.startsWith(path + "/", origin.end()));
        return joined || named.equals(own) || (THIS_MACHINE.contains(named) && THIS_MACHINE.contains(own))
                ? scheme + "://" + host + location.substring(origin.end())
                : location;
    }
}
