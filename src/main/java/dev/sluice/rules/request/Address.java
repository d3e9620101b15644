package dev.sluice.rules.request;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An IP address, as 128 bits. An IPv4 address and its IPv4-mapped form are the same value. */
public record Address(long high, long low) {
    private static final long IPV4_MAPPED = 0xffffL << 32;
    private static final long NAT64_PREFIX = 0x64ff9bL << 32;
    private static final int MAX_TEXT_LENGTH = 100;

    /** Reads a literal address, with or without brackets, or returns null. It never asks DNS. */
    public static @Nullable Address parse(String text) {
        return text.length() > MAX_TEXT_LENGTH ? null : text.indexOf(':') < 0 ? parseIpv4(text) : parseIpv6(text);
    }

    /** The JDK would ask DNS about anything that is not quite an IPv4 address. */
    private static @Nullable Address parseIpv4(String text) {
        long bits = 0;
        int octets = 0;
        int octet = 0;
        int digits = 0;
        for (int i = 0; i <= text.length(); i++) {
            char c = i < text.length() ? text.charAt(i) : '.';
            if (c >= '0' && c <= '9' && ++digits <= 3) {
                octet = 10 * octet + c - '0';
            } else if (c == '.' && digits > 0 && octet <= 255) {
                bits = bits << 8 | octet;
                octets++;
                octet = 0;
                digits = 0;
            } else {
                return null;
            }
        }
        return octets == 4 ? new Address(0, IPV4_MAPPED | bits) : null;
    }

    /** In brackets, the JDK reads text only as an IPv6 literal. A zone such as {@code %eth0} is dropped. */
    private static @Nullable Address parseIpv6(String text) {
        String bare = text.startsWith("[") && text.endsWith("]") ? text.substring(1, text.length() - 1) : text;
        int zone = bare.indexOf('%');
        String literal = zone < 0 ? bare : bare.substring(0, zone);
        try {
            return literal.indexOf(':') < 0 ? null : of(InetAddress.getAllByName("[" + literal + "]")[0]);
        } catch (UnknownHostException notAnAddress) {
            return null;
        }
    }

    public static Address of(InetAddress address) {
        ByteBuffer bits = ByteBuffer.wrap(address.getAddress());
        return bits.capacity() == 4
                ? new Address(0, IPV4_MAPPED | Integer.toUnsignedLong(bits.getInt()))
                : new Address(bits.getLong(), bits.getLong());
    }

    /** Reads an address that may carry a port, as proxies write it: {@code 192.0.2.1:80}, {@code [2001:db8::1]:80}. */
    public static @Nullable Address parseWithPort(String text) {
        return parse(withoutPort(text));
    }

    static String withoutPort(String host) {
        int colon = host.lastIndexOf(':');
        boolean port = colon > 0 && (host.indexOf(':') == colon || host.charAt(colon - 1) == ']');
        for (int i = colon + 1; port && i < host.length(); i++) {
            port = host.charAt(i) >= '0' && host.charAt(i) <= '9';
        }
        return port ? host.substring(0, colon) : host;
    }

    public boolean isIpv4() {
        return high == 0 && (low & ~0xffffffffL) == IPV4_MAPPED;
    }

    /** The first so many of the 128 bits, with zeros after them. */
    public Address prefix(int bits) {
        return new Address(high & mask(bits), low & mask(bits - 64));
    }

    private static long mask(int bits) {
        return bits <= 0 ? 0 : bits >= 64 ? -1 : -1L << (64 - bits);
    }

    /** A NAT64 gateway shows an IPv4 client as {@code 64:ff9b::} followed by its address. */
    public Address withoutNat64() {
        return high == NAT64_PREFIX && low >>> 32 == 0 ? new Address(0, IPV4_MAPPED | low) : this;
    }

    /** What counts as one client. An IPv6 subscriber holds a whole /64. */
    public Address subscriber() {
        return isIpv4() ? this : prefix(64);
    }

    /** A number for all the addresses that one party is likely to control: an IPv4 address, or an IPv6 /48. */
    public long site() {
        return isIpv4() ? low : high & mask(48);
    }

    /** The form of RFC 5952, in which the first longest run of zero groups is {@code ::}. Counter keys depend on it. */
    @Override
    public String toString() {
        return appendTo(new StringBuilder()).toString();
    }

    /** Appends the same text. */
    public StringBuilder appendTo(StringBuilder text) {
        if (isIpv4()) {
            int bits = (int) low;
            return text.append(bits >>> 24)
                    .append('.')
                    .append(bits >> 16 & 255)
                    .append('.')
                    .append(bits >> 8 & 255)
                    .append('.')
                    .append(bits & 255);
        }
        int runStart = 8;
        int runLength = 1;
        for (int i = 0, zeros = 0; i < 8; i++) {
            zeros = group(i) == 0 ? zeros + 1 : 0;
            if (zeros > runLength) {
                runStart = i + 1 - zeros;
                runLength = zeros;
            }
        }
        for (int i = 0; i < 8; i++) {
            if (i == runStart) {
                text.append("::");
            } else if (i < runStart || i >= runStart + runLength) {
                text.append(i == 0 || i == runStart + runLength ? "" : ":").append(Integer.toHexString(group(i)));
            }
        }
        return text;
    }

    private int group(int index) {
        return (int) ((index < 4 ? high : low) >>> (48 - 16 * (index % 4))) & 0xffff;
    }
}
