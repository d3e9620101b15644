package dev.sluice.rules.request;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An attribute such as {@code ip/24}, {@code ip/48} or {@code ip/24/48}: the network that an address belongs to. */
public record IpPrefix(int ipv4Bits, int ipv6Bits) {
    private static final Pattern NAME = Pattern.compile("ip/(\\d{1,3})(?:/(\\d{1,3}))?");

    /** Returns null for any other attribute. A single length is for IPv4 if it is at most 32. */
    public static @Nullable IpPrefix parse(String attribute) {
        Matcher name = NAME.matcher(attribute);
        if (!name.matches()) {
            return null;
        }
        int first = Integer.parseInt(name.group(1));
        IpPrefix prefix = name.group(2) != null
                ? new IpPrefix(first, Integer.parseInt(name.group(2)))
                : first <= 32 ? new IpPrefix(first, 64) : new IpPrefix(32, first);
        return prefix.ipv4Bits <= 32 && prefix.ipv6Bits <= 128 ? prefix : null;
    }

    public String of(Address address) {
        return address.isIpv4()
                ? address.prefix(96 + ipv4Bits) + "/" + ipv4Bits
                : address.prefix(ipv6Bits) + "/" + ipv6Bits;
    }
}
