package dev.sluice.server.transport.direct;

import dev.sluice.rules.request.CaseFolding;
import io.netty.util.AsciiString;
import io.vertx.core.net.HostAndPort;
import org.jspecify.annotations.Nullable;

/**
 * Checks whether the router would accept a request's host. It caches the last result, because a connection nearly
 * always repeats its host.
 */
final class HostCheck {
    private @Nullable CharSequence accepted;
    private @Nullable String host;

    /** The host without its port, or null if the router must answer the request. */
    @Nullable
    String hostOf(@Nullable CharSequence authority) {
        if (authority != null && (accepted == null || !AsciiString.contentEquals(authority, accepted))) {
            String text = authority.toString();
            HostAndPort parsed = text.length() < 300 && text.indexOf('%') < 0 && CaseFolding.isAscii(text)
                    ? HostAndPort.parseAuthority(text, -1)
                    : null;
            accepted = parsed == null ? null : authority;
            host = parsed == null ? null : parsed.host();
        }
        return authority == null ? null : host;
    }
}
