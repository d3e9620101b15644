package dev.sluice.server.admin.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** Encrypts the client names in a report with a key derived from the admin token, to hide them from the store. */
final class NameCipher {
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BYTES = 16;

    /** Slows down anyone who reads the store and tries to guess the token. */
    private static final int ITERATIONS = 50_000;

    private final SecureRandom random = new SecureRandom();
    private final String token;
    private volatile @Nullable SecretKey key;

    NameCipher(String token) {
        this.token = token;
    }

    String encrypt(String text) {
        byte[] nonce = new byte[NONCE_BYTES];
        random.nextBytes(nonce);
        try {
            byte[] sealed = cipher(Cipher.ENCRYPT_MODE, nonce).doFinal(text.getBytes(UTF_8));
            ByteBuffer both = ByteBuffer.allocate(NONCE_BYTES + sealed.length);
            return Base64.getEncoder()
                    .encodeToString(both.put(nonce).put(sealed).array());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The result is empty if the text is empty or damaged, or was encrypted by a node with a different token. */
    Optional<String> decrypt(String text) {
        try {
            byte[] bytes = Base64.getDecoder().decode(text);
            if (bytes.length < NONCE_BYTES + TAG_BYTES) {
                return Optional.empty();
            }
            byte[] plain = cipher(Cipher.DECRYPT_MODE, bytes).doFinal(bytes, NONCE_BYTES, bytes.length - NONCE_BYTES);
            return Optional.of(new String(plain, UTF_8));
        } catch (GeneralSecurityException | IllegalArgumentException unreadable) {
            return Optional.empty();
        }
    }

    private Cipher cipher(int mode, byte[] nonce) throws GeneralSecurityException {
        if (key == null) {
            PBEKeySpec password =
                    new PBEKeySpec(token.toCharArray(), "sluice reports".getBytes(UTF_8), ITERATIONS, 256);
            SecretKey derived =
                    SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256").generateSecret(password);
            key = new SecretKeySpec(derived.getEncoded(), "AES");
        }
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(TAG_BYTES * Byte.SIZE, nonce, 0, NONCE_BYTES));
        return cipher;
    }
}
