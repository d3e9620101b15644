package dev.sluice.server.proxy.head;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.Identity;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Removes the headers with which a client could pose as Sluice or as a trusted proxy. */
public final class ForgedHeaders {
    /** Backends trust these headers, so only a trusted proxy may send them. */
    private static final Set<String> FORWARDING = Set.of("forwarded", "x-real-ip", "x-original-url", "x-rewrite-url");

    /**
     * These are forwarded even if Sluice does not accept them as the client's identity, because the backend needs them.
     */
    private static final Set<String> CREDENTIALS = Set.of("authorization", "cookie", "x-api-key");

    private ForgedHeaders() {}

    /** Removes the headers or trailers that a backend could mistake for ones set by Sluice or a trusted proxy. */
    public static void remove(HttpHeaders headers, Attributes attributes, boolean trusted) {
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
}
