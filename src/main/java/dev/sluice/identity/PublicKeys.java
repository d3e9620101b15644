package dev.sluice.identity;

import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PublicKey;
import java.security.cert.CertificateFactory;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.X509EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** An issuer's public keys, read from a JSON Web Key Set or from PEM. */
final class PublicKeys {
    static final PublicKeys NONE = new PublicKeys("", List.of());

    private static final Pattern PEM = Pattern.compile("-----BEGIN (PUBLIC KEY|CERTIFICATE)-----([^-]+)-----END");

    /** A key without an id may have signed any token. */
    private record Entry(@Nullable String id, PublicKey key) {}

    private final String text;
    private final List<Entry> entries;

    private PublicKeys(String text, List<Entry> entries) {
        this.text = text;
        this.entries = entries;
    }

    /** The keys in this text, or this very object if the text is the one that it was read from. */
    PublicKeys update(String newText) throws JoseException, GeneralSecurityException {
        if (!entries.isEmpty() && newText.equals(text)) {
            return this;
        }
        // Starting at the brace passes over a byte order mark.
        int brace = newText.indexOf('{');
        List<Entry> read = brace < 0 ? fromPem(newText) : fromJwks(newText.substring(brace));
        if (read.isEmpty()) {
            throw new JoseException("there is no public key in it");
        }
        return new PublicKeys(newText, read);
    }

    private static List<Entry> fromJwks(String json) throws JoseException {
        return new JsonWebKeySet(json)
                .getJsonWebKeys().stream()
                        .filter(key -> key instanceof PublicJsonWebKey && !"enc".equals(key.getUse()))
                        .map(key -> new Entry(key.getKeyId(), ((PublicJsonWebKey) key).getPublicKey()))
                        .toList();
    }

    private static List<Entry> fromPem(String pem) throws GeneralSecurityException {
        List<Entry> read = new ArrayList<>();
        for (Matcher block = PEM.matcher(pem); block.find(); ) {
            byte[] der = Base64.getMimeDecoder().decode(block.group(2));
            read.add(new Entry(
                    null,
                    block.group(1).equals("CERTIFICATE")
                            ? CertificateFactory.getInstance("X.509")
                                    .generateCertificate(new ByteArrayInputStream(der))
                                    .getPublicKey()
                            : publicKey(der)));
        }
        return read;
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
                .map(Entry::key)
                .toList();
    }
}
