package dev.sluice.store.memcached;

import io.netty.handler.codec.memcache.binary.BinaryMemcacheResponseStatus;

/** Memcached's answer to one command. */
@SuppressWarnings("ArrayRecordComponent") // Replies are never compared.
record MemcachedReply(short status, long cas, byte[] value) {
    boolean succeeded() {
        return status == BinaryMemcacheResponseStatus.SUCCESS;
    }

    /** Whether the item is absent, or a swap found it changed. */
    boolean missed() {
        return status == BinaryMemcacheResponseStatus.KEY_ENOENT
                || status == BinaryMemcacheResponseStatus.KEY_EEXISTS
                || status == BinaryMemcacheResponseStatus.NOT_STORED;
    }

    boolean foundNoRoom() {
        return status == BinaryMemcacheResponseStatus.ENOMEM || status == BinaryMemcacheResponseStatus.E2BIG;
    }
}
