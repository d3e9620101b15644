package dev.sluice.rules;

import dev.sluice.rules.request.Request;
import java.util.regex.Pattern;

/** An attribute, the request header that supplies it, and who may send that header. */
public record HeaderSource(String attribute, String header, From from) {
    /** Where the client's name comes from unless the rules say otherwise. */
    public static final HeaderSource CLIENT_ID = new HeaderSource(Request.CLIENT, "X-Client-Id", From.GATEWAYS);

    private static final Pattern DESCRIPTIVE =
            Pattern.compile("(?i)user-agent|referer|origin|content-type|accept(-.*)?");

    /** A gateway's configuration decides which headers Sluice sees, so a gateway is believed in every case. */
    public enum From {
        GATEWAYS,
        TRUSTED_PROXIES,
        ANYONE
    }

    /** A header that the rules name without saying who may send it. */
    public static HeaderSource named(String attribute, String header) {
        return new HeaderSource(attribute, header, isDescriptive(header) ? From.ANYONE : From.TRUSTED_PROXIES);
    }

    /** Whether every client sends this header to describe itself. */
    public static boolean isDescriptive(String header) {
        return DESCRIPTIVE.matcher(header).matches();
    }

    /** Whether the header counts in a request that has the client's own headers. A CDN passes those on too. */
    public boolean isBelieved(boolean fromTrustedProxy) {
        return from == From.ANYONE || (fromTrustedProxy && from == From.TRUSTED_PROXIES);
    }
}
