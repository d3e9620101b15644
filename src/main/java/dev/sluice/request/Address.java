package dev.sluice.request;

import io.netty.util.NetUtil;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An IP address, as 128 bits. An IPv4 address and its IPv4-mapped form are the same value. */
public record Address(long high, long low) {
    private static final long IPV4_MAPPED = 0xffffL << 32;

    /** Reads a literal address, bracketed or not. Never asks DNS. */
    public static @Nullable Address parse(String text) {
        byte[] bytes = NetUtil.createByteArrayFromIpAddressString(text);
        if (bytes == null) {
            return null;
        }
        ByteBuffer bits = ByteBuffer.wrap(bytes);
        return bytes.length == 4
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

    boolean isIpv4() {
        return high == 0 && (low & ~0xffffffffL) == IPV4_MAPPED;
    }

    /** The first so many of the 128 bits, and zeros after them. */
    public Address prefix(int bits) {
        return new Address(high & mask(bits), low & mask(bits - 64));
    }

    private static long mask(int bits) {
        return bits <= 0 ? 0 : bits >= 64 ? -1 : -1L << (64 - bits);
    }

    /** What counts as one caller: an IPv6 subscriber holds a whole /64. */
    String subscriber() {
        return isIpv4() ? toString() : prefix(64).toString();
    }

    @Override
    public String toString() {
        return isIpv4()
                ? NetUtil.intToIpAddress((int) low)
                : NetUtil.bytesToIpAddress(
                        ByteBuffer.allocate(16).putLong(high).putLong(low).array());
    }
}
