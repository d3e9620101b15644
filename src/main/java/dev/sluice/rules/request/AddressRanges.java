package dev.sluice.rules.request;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A set of addresses and CIDR ranges. A test costs one look-up for each distinct prefix length. */
public final class AddressRanges {
    /** Loopback, and the ranges that are not routed on the Internet. */
    public static final String PRIVATE = "127.0.0.0/8,::1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7";

    private static final Pattern CIDR = Pattern.compile("([^/]+)(?:/(\\d{1,3}))?");

    public record Range(Address start, int bits) {}

    private final Set<Range> ranges = new HashSet<>();
    private final int[] lengths;

    /** Throws {@link BadInputException} for an entry that is neither. */
    public AddressRanges(Collection<String> entries) {
        entries.forEach(entry -> ranges.add(range(entry)));
        lengths = ranges.stream().mapToInt(Range::bits).distinct().toArray();
    }

    static Range range(String text) {
        Matcher cidr = CIDR.matcher(text.strip());
        Address address = cidr.matches() ? Address.parse(cidr.group(1)) : null;
        if (address != null) {
            int offset = cidr.group(1).contains(":") ? 0 : 96;
            int bits = cidr.group(2) == null ? 128 : offset + Integer.parseInt(cidr.group(2));
            if (bits <= 128) {
                return new Range(address.prefix(bits), bits);
            }
        }
        throw new BadInputException(Words.quote(text) + " is not an IP address or a CIDR range such as 10.0.0.0/8");
    }

    /** Throws {@link BadInputException} for a range whose address is not its first one, which usually means that its length is a slip. */
    public static void checkStart(String text) {
        Matcher cidr = CIDR.matcher(text.strip());
        Address address = cidr.matches() && cidr.group(2) != null ? Address.parse(cidr.group(1)) : null;
        if (address != null && !range(text).start().equals(address)) {
            throw new BadInputException(Words.quote(text) + " covers the whole range "
                    + range(text).start() + "/" + cidr.group(2) + "; write that if you mean it, or the address alone");
        }
    }

    /** The same, for comparing with clients, among whom a NAT64 address stands for the IPv4 address inside it. */
    public static AddressRanges ofClients(Collection<String> entries) {
        AddressRanges clients = new AddressRanges(entries);
        List.copyOf(clients.ranges).stream()
                .filter(range -> range.bits() > 96)
                .forEach(range -> clients.ranges.add(new Range(range.start().withoutNat64(), range.bits())));
        return clients;
    }

    public boolean contains(@Nullable Address address) {
        for (int bits : lengths) {
            if (address != null && ranges.contains(new Range(address.prefix(bits), bits))) {
                return true;
            }
        }
        return false;
    }

    public Set<Range> ranges() {
        return ranges;
    }
}
