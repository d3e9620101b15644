package dev.sluice.store.redis;

import dev.sluice.core.CounterSpec;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Names Redis keys: {@code sluice:1:{identity}:rule}, where 1 is the version of the format and the other two are
 * hashes. The braces put all the counters of one identity in one Cluster slot.
 */
public final class Keys {
    private static final String PREFIX = "sluice:1:";
    public static final String NODES = PREFIX + "nodes";

    private static final int IDENTITY_BYTES = 15;
    private static final int RULE_BYTES = 9;
    private static final ThreadLocal<MessageDigest> SHA_256 = ThreadLocal.withInitial(() -> digest("SHA-256"));

    private final Map<String, String> specs = new ConcurrentHashMap<>();

    String of(CounterSpec spec, String key) {
        return PREFIX + "{" + hash(key, IDENTITY_BYTES) + "}:" + of(spec);
    }

    /** A pattern for SCAN that finds every counter of the spec. */
    String allOf(CounterSpec spec) {
        return PREFIX + "{*}:" + of(spec);
    }

    /** Drops the hashes of rules that may be gone. */
    void forget() {
        specs.clear();
    }

    private String of(CounterSpec spec) {
        String known = specs.get(spec.id());
        return known != null ? known : specs.computeIfAbsent(spec.id(), id -> hash(id, RULE_BYTES));
    }

    /** Hashes UTF-16 code units, since UTF-8 would give all broken surrogates the same bytes. */
    private static String hash(String text, int bytes) {
        ByteBuffer units = ByteBuffer.allocate(2 * text.length());
        units.asCharBuffer().put(text);
        return Base64.getUrlEncoder().encodeToString(Arrays.copyOf(SHA_256.get().digest(units.array()), bytes));
    }

    public static MessageDigest digest(String algorithm) {
        try {
            return MessageDigest.getInstance(algorithm);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
