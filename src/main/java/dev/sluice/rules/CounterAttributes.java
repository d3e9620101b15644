package dev.sluice.rules;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.KeyHasher;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.IpPrefix;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The attributes that tell a rule's counters apart, which the file lists under {@code per}. A global rule has none. */
public final class CounterAttributes {
    /** Starts the text of every key, except that a plain single value is its own text. */
    private static final char COMPOSED = '\0';

    /** These name a pool that clients share on purpose. Any other attribute names a party, such as a user or a tenant. */
    private static final Set<String> POOLS = Set.of(
            Request.TIER,
            Request.REGION,
            Request.API,
            Request.HOST,
            Request.PATH,
            Request.METHOD,
            Request.DOMAIN,
            Request.LISTENER,
            Request.ROUTE);

    private final List<String> attributes;
    private final List<String> parties;
    private final Map<String, IpPrefix> prefixes = new HashMap<>();
    private final Attributes display;

    public CounterAttributes(List<String> attributes, Attributes display) {
        this.attributes = List.copyOf(attributes);
        this.parties = attributes.stream()
                .filter(attribute -> !POOLS.contains(attribute))
                .toList();
        this.display = display;
        attributes.forEach(attribute -> prefixes.computeIfAbsent(attribute, IpPrefix::parse));
    }

    public List<String> attributes() {
        return attributes;
    }

    /** The attributes for which an address stands in if a request has none of them. */
    public List<String> parties() {
        return parties;
    }

    public CounterKey key(Request request) {
        return hash(request).key();
    }

    /** The same without making an object. */
    public KeyHasher hash(Request request) {
        if (attributes.isEmpty()) {
            return KeyHasher.OF_NOTHING;
        }
        KeyHasher hasher = KeyHasher.ofThisThread();
        return hasher.hash(text(request, hasher));
    }

    /** Different values never give the same text, because each part is tagged with its kind and its length. */
    private CharSequence text(Request request, KeyHasher hasher) {
        CharSequence only = attributes.size() == 1 ? value(attributes.get(0), request, hasher) : null;
        if (only != null && !only.isEmpty() && only.charAt(0) != COMPOSED) {
            return only;
        }
        StringBuilder key = hasher.buffer().append(COMPOSED);
        for (int i = 0; i < attributes.size(); i++) {
            String standIn = standIn(attributes.get(i), request);
            String value = value(standIn, request);
            if (value == null) {
                key.append('-');
            } else {
                key.append(value.length())
                        .append(standIn.equals(attributes.get(i)) ? '=' : '@')
                        .append(value);
            }
        }
        return key;
    }

    /** The attribute's value. An address is written into the hasher's buffer, which spares it a string of its own. */
    private @Nullable CharSequence value(String attribute, Request request, KeyHasher hasher) {
        Address address = request.address();
        return address != null && attribute.equals(Request.IP)
                ? address.subscriber().appendTo(hasher.buffer())
                : value(attribute, request);
    }

    private @Nullable String value(String attribute, Request request) {
        IpPrefix prefix = prefixes.isEmpty() ? null : prefixes.get(attribute);
        Address address = request.address();
        return prefix != null && address != null ? prefix.of(address) : request.get(attribute);
    }

    /** The attributes of the request's counter, with their values as people may see them. */
    public Map<String, String> identity(Request request) {
        Map<String, String> identity = new LinkedHashMap<>();
        for (String attribute : attributes) {
            String standIn = standIn(attribute, request);
            String value = value(standIn, request);
            if (value != null) {
                identity.put(
                        standIn,
                        standIn.equals(Request.IP) && value.contains(":")
                                ? value + "/64"
                                : standIn.equals(Request.PATH) ? Paths.escape(value) : display.shown(standIn, value));
            }
        }
        return identity;
    }

    /** Whether the request's counter is that of its sender. One that is named by a body or a path could be anybody's. */
    public boolean namesOnly(Request sender) {
        return parties.stream().anyMatch(party -> !party.startsWith(Request.BODY))
                && attributes.stream()
                        .allMatch(attribute -> value(attribute, sender) != null || attribute.equals(Request.CLIENT));
    }

    /** 2 if the request has all the attributes, 1 if its address stands in for one, and 0 if it lacks any. */
    public int completeness(Request request) {
        return attributes.stream()
                .mapToInt(attribute -> value(attribute, request) != null
                        ? 2
                        : value(standIn(attribute, request), request) != null ? 1 : 0)
                .min()
                .orElse(2);
    }

    /**
     * The address stands in for a missing name, and for the first party of a request that has none. Otherwise all such
     * requests would share one counter, and one client could lock the others out.
     */
    private String standIn(String attribute, Request request) {
        if (attribute.equals(Request.CLIENT)) {
            return request.get(attribute) == null ? Request.IP : attribute;
        } else if (parties.isEmpty() || !attribute.equals(parties.get(0)) || parties.contains(Request.CLIENT)) {
            return attribute;
        }
        for (int i = 0; i < parties.size(); i++) {
            if (value(parties.get(i), request) != null) {
                return attribute;
            }
        }
        return Request.IP;
    }

    @Override
    public String toString() {
        return attributes.isEmpty() ? "global" : String.join(", ", attributes);
    }
}
