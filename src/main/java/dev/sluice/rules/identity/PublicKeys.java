package dev.sluice.rules.identity;

import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PublicKey;
import java.security.cert.CertificateFactory;
import java.security.interfaces.RSAPublicKey;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.X509EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jose4j.json.JsonUtil;
import org.jose4j.jwk.JsonWebKey;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** An issuer's public keys, read from a JSON Web Key or a set of them, from PEM, or from a JSON map of key ids to PEM. */
final class PublicKeys {
    static final PublicKeys NONE = new PublicKeys("", List.of());

    private static final Pattern PEM =
            Pattern.compile("-----BEGIN ((?:RSA )?PUBLIC KEY|CERTIFICATE)-----([^-]*)(-----END)?");

    /** How X.509 says that a key is for RSA. */
    private static final byte[] RSA_ALGORITHM = HexFormat.of().parseHex("300d06092a864886f70d0101010500");

    private static final int MIN_RSA_BITS = 2_048;

    /** A key without an id may have signed any token. */
    private record NamedKey(@Nullable String id, PublicKey key) {}

    private final String text;
    private final List<NamedKey> entries;

    private PublicKeys(String text, List<NamedKey> entries) {
        this.text = text;
        this.entries = entries;
    }

    /** The keys in this text, or this very object if the text is the one that it was read from. */
    PublicKeys update(String newText) throws JoseException, GeneralSecurityException {
        if (!entries.isEmpty() && newText.equals(text)) {
            return this;
        }
        Map<String, Object> json = json(newText);
        List<NamedKey> read = json.isEmpty() ? fromPem(null, newText) : fromJson(json);
        if (read.isEmpty()) {
            throw new JoseException(
                    "there is no public key in it; it must be UTF-8 text, and a private key will not do");
        } else if (read.stream()
                .allMatch(entry -> entry.key() instanceof RSAPublicKey rsa
                        && rsa.getModulus().bitLength() < MIN_RSA_BITS)) {
            throw new JoseException("an RSA key needs at least " + MIN_RSA_BITS + " bits");
        }
        return new PublicKeys(newText, read);
    }

    /** The object in the text, or an empty one if there is none. Starting at the brace passes over a byte order mark. */
    static Map<String, Object> json(String text) throws JoseException {
        int brace = text.indexOf('{');
        return brace < 0 ? Map.of() : JsonUtil.parseJson(text.substring(brace));
    }

    private static List<NamedKey> fromJson(Map<String, Object> json) throws JoseException, GeneralSecurityException {
        if (json.containsKey("keys") || json.containsKey("kty")) {
            List<JsonWebKey> keys = json.containsKey("keys")
                    ? new JsonWebKeySet(JsonUtil.toJson(json)).getJsonWebKeys()
                    : List.of(JsonWebKey.Factory.newJwk(json));
            return keys.stream()
                    .filter(key -> key instanceof PublicJsonWebKey && !"enc".equals(key.getUse()))
                    .map(key -> new NamedKey(key.getKeyId(), ((PublicJsonWebKey) key).getPublicKey()))
                    .toList();
        }
        List<NamedKey> read = new ArrayList<>();
        for (Map.Entry<String, Object> certificate : json.entrySet()) {
            read.addAll(fromPem(certificate.getKey(), String.valueOf(certificate.getValue())));
        }
        return read;
    }

    private static List<NamedKey> fromPem(@Nullable String id, String pem) throws GeneralSecurityException {
        List<NamedKey> read = new ArrayList<>();
        for (Matcher block = PEM.matcher(pem); block.find(); ) {
            if (block.group(3) == null) {
                throw new InvalidKeySpecException("a key in it is cut off before its END line");
            }
            byte[] der = Base64.getMimeDecoder().decode(block.group(2));
            read.add(new NamedKey(
                    id,
                    switch (block.group(1)) {
                        case "CERTIFICATE" ->
                            CertificateFactory.getInstance("X.509")
                                    .generateCertificate(new ByteArrayInputStream(der))
                                    .getPublicKey();
                        case "RSA PUBLIC KEY" -> publicKey(asX509(der));
                        default -> publicKey(der);
                    }));
        }
        return read;
    }

    /** The JDK reads a bare RSA key only inside this wrapper, which is a sequence of the algorithm and a string of bits. */
    private static byte[] asX509(byte[] bare) {
        int content = RSA_ALGORITHM.length + 5 + bare.length;
        return ByteBuffer.allocate(4 + content)
                .putShort((short) 0x3082)
                .putShort((short) content)
                .put(RSA_ALGORITHM)
                .putShort((short) 0x0382)
                .putShort((short) (bare.length + 1))
                .put((byte) 0)
                .put(bare)
                .array();
    }

    boolean isEmpty() {
        return entries.isEmpty();
    }

    /** The JDK decodes a key only when it is told the key's kind. */
    private static PublicKey publicKey(byte[] der) throws GeneralSecurityException {
        GeneralSecurityException failure = new InvalidKeySpecException("a key is not an RSA, EC or EdDSA public key");
        for (String kind : List.of("RSA", "EC", "EdDSA")) {
            try {
                return KeyFactory.getInstance(kind).generatePublic(new X509EncodedKeySpec(der));
            } catch (InvalidKeySpecException e) {
                failure.addSuppressed(e);
            }
        }
        throw failure;
    }

    /** The keys that may have signed a token with this key id. */
    List<PublicKey> candidates(@Nullable String id) {
        return entries.stream()
                .filter(entry -> id == null || entry.id() == null || id.equals(entry.id()))
                .map(NamedKey::key)
                .toList();
    }
}
