package dev.sluice.rules.limit;

import dev.sluice.support.io.Hashes;
import java.nio.ByteBuffer;
import java.security.DigestException;
import java.security.MessageDigest;

/**
 * Hashes the text that names a counter, in buffers that each thread reuses. The hash is over UTF-16 code units, because UTF-8 would give
 * every broken surrogate the same bytes. A text that is the same as the last one, as that of a client who keeps retrying is, is not hashed again.
 */
public final class KeyHasher {
    private static final ThreadLocal<KeyHasher> OWN = ThreadLocal.withInitial(KeyHasher::new);

    /** Has the hash of the empty text, which names a rule's only counter. It must not be given another text. */
    public static final KeyHasher OF_NOTHING = new KeyHasher().hash("");

    private final MessageDigest sha256 = Hashes.digest("SHA-256");
    private final StringBuilder text = new StringBuilder();
    private final ByteBuffer hash = ByteBuffer.allocate(32);
    private byte[] units = new byte[128];
    private int length = -1;

    private KeyHasher() {}

    public static KeyHasher ofThisThread() {
        return OWN.get();
    }

    /** An empty buffer in which to put a text together. */
    public StringBuilder buffer() {
        text.setLength(0);
        return text;
    }

    public long high() {
        return hash.getLong(0);
    }

    public long low() {
        return hash.getLong(Long.BYTES) & ~0xffL;
    }

    public CounterKey key() {
        return new CounterKey(high(), low());
    }

    /** Hashes a text. The result is this object, which has that key until the thread hashes another. */
    public KeyHasher hash(CharSequence name) {
        int difference = length - name.length();
        length = name.length();
        if (units.length < 2 * length) {
            units = new byte[4 * length];
        }
        for (int i = 0; i < length; i++) {
            char c = name.charAt(i);
            difference |= (units[2 * i] ^ (byte) (c >> 8)) | (units[2 * i + 1] ^ (byte) c);
            units[2 * i] = (byte) (c >> 8);
            units[2 * i + 1] = (byte) c;
        }
        try {
            if (difference != 0) {
                sha256.update(units, 0, 2 * length);
                sha256.digest(hash.array(), 0, hash.capacity());
            }
            return this;
        } catch (DigestException e) {
            throw new IllegalStateException(e);
        }
    }
}
