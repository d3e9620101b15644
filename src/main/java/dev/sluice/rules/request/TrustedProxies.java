package dev.sluice.rules.request;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The proxies whose {@code X-Forwarded-For} is believed. */
public record TrustedProxies(AddressRanges addresses) {
    public boolean contains(@Nullable Address peer) {
        return addresses.contains(peer);
    }

    /**
     * Walks the header's lines from the right, where trusted proxies write, to the first hop that is not one. An entry that
     * is not an address stops the walk at the hop before it, which at the start is {@code proxy}.
     */
    public @Nullable Address client(List<String> forwardedFor, @Nullable Address proxy) {
        Address client = proxy;
        for (int i = forwardedFor.size() - 1; i >= 0; i--) {
            String line = forwardedFor.get(i);
            for (int end = line.length(); end >= 0; ) {
                int comma = line.lastIndexOf(',', end - 1);
                Address hop =
                        Address.parseWithPort(line.substring(comma + 1, end).strip());
                if (hop == null) {
                    return client;
                } else if (!contains(hop)) {
                    return hop;
                }
                client = hop;
                end = comma;
            }
        }
        return client;
    }
}
