package dev.sluice.support.io;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** The JDK's message digests, without the checked exception. */
public final class Hashes {
    private static final ThreadLocal<MessageDigest> SHA_256 = ThreadLocal.withInitial(() -> digest("SHA-256"));

    private Hashes() {}

    public static byte[] sha256(byte[] bytes) {
        return SHA_256.get().digest(bytes);
    }

    public static byte[] sha256OfChars(String text) {
        return sha256(codeUnits(text));
    }

    /** The UTF-16 code units, to be hashed. UTF-8 would give every broken surrogate the same bytes. */
    public static byte[] codeUnits(String text) {
        byte[] units = new byte[2 * text.length()];
        for (int i = 0; i < text.length(); i++) {
            units[2 * i] = (byte) (text.charAt(i) >> 8);
            units[2 * i + 1] = (byte) text.charAt(i);
        }
        return units;
    }

    public static MessageDigest digest(String algorithm) {
        try {
            return MessageDigest.getInstance(algorithm);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
