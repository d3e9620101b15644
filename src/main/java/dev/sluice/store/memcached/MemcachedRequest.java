package dev.sluice.store.memcached;

import io.netty.handler.codec.memcache.binary.BinaryMemcacheOpcodes;
import java.nio.ByteBuffer;
import java.time.Instant;

/** One command of the binary protocol. */
@SuppressWarnings("ArrayRecordComponent") // Requests are never compared.
record MemcachedRequest(byte opcode, String key, long cas, byte[] extras, byte[] value) {
    /** The expiry value for an item that never expires. */
    static final long FOR_EVER = 0;

    private static final byte[] NOTHING = {};
    private static final long LONGEST_RELATIVE_SECONDS = 30 * 86_400L;

    static MemcachedRequest get(String key) {
        return new MemcachedRequest(BinaryMemcacheOpcodes.GET, key, 0, NOTHING, NOTHING);
    }

    static MemcachedRequest delete(String key) {
        return new MemcachedRequest(BinaryMemcacheOpcodes.DELETE, key, 0, NOTHING, NOTHING);
    }

    static MemcachedRequest settings() {
        return new MemcachedRequest(BinaryMemcacheOpcodes.STAT, "settings", 0, NOTHING, NOTHING);
    }

    static MemcachedRequest set(String key, byte[] value, long seconds) {
        return store(BinaryMemcacheOpcodes.SET, key, 0, value, seconds);
    }

    /**
     * Writes only if the item still has this CAS value, or, when {@code cas} is 0, only if the item is absent. This
     * uses REPLACE rather than SET, because a full Memcached deletes the old item when a SET fails.
     */
    static MemcachedRequest swap(String key, long cas, byte[] value, long seconds) {
        return store(cas == 0 ? BinaryMemcacheOpcodes.ADD : BinaryMemcacheOpcodes.REPLACE, key, cas, value, seconds);
    }

    static MemcachedRequest touch(String key, long seconds) {
        return new MemcachedRequest(
                BinaryMemcacheOpcodes.TOUCH,
                key,
                0,
                ByteBuffer.allocate(4).putInt(expiry(seconds)).array(),
                NOTHING);
    }

    private static MemcachedRequest store(byte opcode, String key, long cas, byte[] value, long seconds) {
        return new MemcachedRequest(
                opcode,
                key,
                cas,
                ByteBuffer.allocate(8).putInt(0).putInt(expiry(seconds)).array(),
                value);
    }

    /**
     * Memcached treats an expiry of over 30 days as a Unix time on its own clock. A day is added to such a time in case
     * that clock is ahead.
     */
    private static int expiry(long seconds) {
        return (int)
                (seconds <= LONGEST_RELATIVE_SECONDS
                        ? seconds
                        : Math.min(Instant.now().getEpochSecond() + seconds + 86_400, Integer.MAX_VALUE));
    }
}
