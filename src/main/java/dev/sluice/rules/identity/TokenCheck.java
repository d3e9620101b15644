package dev.sluice.rules.identity;

import dev.sluice.rules.Identity;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.security.PublicKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.jwt.JwtClaims;
import org.jose4j.jwt.consumer.InvalidJwtException;
import org.jose4j.lang.JoseException;

/** Checks one token's signature and claims against the rules' {@code jwt}. */
record TokenCheck(Identity.Jwt settings) {
    /** An issuer's clock may be this far ahead, so that a new token is not yet valid by ours. */
    private static final long SKEW_MICROS = 30 * Micros.SECOND;

    private static final Set<String> ASYMMETRIC =
            Set.of("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA");

    /** RFC 9864 names EdDSA by its curves, and jose4j does not know those names. */
    private static final class Signature extends JsonWebSignature {
        @Override
        public String getAlgorithmHeaderValue() {
            String name = String.valueOf(super.getAlgorithmHeaderValue());
            return name.equals("Ed25519") || name.equals("Ed448") ? "EdDSA" : name;
        }
    }

    Judgement judge(String token, PublicKeys keys, long wallMicros) {
        try {
            JsonWebSignature signature = new Signature();
            signature.setCompactSerialization(token);
            List<PublicKey> candidates = keys.candidates(signature.getKeyIdHeaderValue());
            if (!ASYMMETRIC.contains(signature.getAlgorithmHeaderValue())) {
                return Judgement.rejected(Rejection.ALGORITHM, "it is not signed with RSA, ECDSA or EdDSA");
            } else if (candidates.isEmpty()) {
                return Judgement.rejected(Rejection.UNKNOWN_KEY, "none of the issuer's keys has its key id");
            } else if (candidates.stream().noneMatch(key -> isSignedBy(signature, key))) {
                return Judgement.rejected(Rejection.SIGNATURE, "none of the issuer's keys has signed it");
            }
            return judge(JwtClaims.parse(signature.getUnverifiedPayload()).getClaimsMap(), wallMicros);
        } catch (JoseException | InvalidJwtException | RuntimeException notAToken) {
            // The parser's message may quote the token.
            return Judgement.rejected(Rejection.MALFORMED, "it is not a signed JWT");
        }
    }

    private static boolean isSignedBy(JsonWebSignature signature, PublicKey key) {
        try {
            signature.setKey(key);
            return signature.verifySignature();
        } catch (JoseException keyOfAnotherKind) {
            return false;
        }
    }

    private Judgement judge(Map<String, Object> claims, long wallMicros) {
        List<String> audiences = values(claims, claims.get("aud") == null ? "client_id" : "aud");
        if (!settings.issuers().isEmpty()
                && !(claims.get("iss") instanceof String issuer
                        && settings.issuers().contains(issuer))) {
            return Judgement.rejected(
                    Rejection.ISSUER,
                    "its issuer is " + describe(values(claims, "iss")) + ", and not " + describe(settings.issuers()));
        } else if (!settings.accepts(audiences)) {
            return Judgement.rejected(
                    Rejection.AUDIENCE,
                    "its audience is " + describe(audiences) + ", and the rules' audience is "
                            + describe(settings.audiences()));
        } else if (micros(claims, "nbf", 0) > wallMicros + SKEW_MICROS) {
            return Judgement.rejected(Rejection.NOT_YET_VALID, "it is not valid yet, so a clock may be wrong");
        }
        Map<String, List<String>> attributes = new HashMap<>();
        settings.claims().forEach((attribute, claim) -> attributes.put(attribute, values(claims, claim)));
        attributes.values().removeIf(List::isEmpty);
        long expiry = micros(claims, "exp", Long.MAX_VALUE);
        if (attributes.containsKey(Request.CLIENT)) {
            return new Judgement(Map.copyOf(attributes), expiry, null, "");
        }
        String claim = Words.quote(String.valueOf(settings.claims().get(Request.CLIENT)));
        String cause = "it lacks the claim " + claim + ", which names the client";
        return new Judgement(Map.copyOf(attributes), expiry, Rejection.NO_CLIENT, cause);
    }

    private static String describe(List<String> values) {
        return values.isEmpty() ? "missing" : Words.quote(String.join(", ", values));
    }

    /** A time that is not a number fails the cast, which makes the token malformed. */
    private static long micros(Map<String, Object> claims, String name, long otherwise) {
        Number seconds = (Number) claims.get(name);
        return seconds == null ? otherwise : (long) (seconds.doubleValue() * Micros.SECOND);
    }

    /** A dot leads into a nested object, unless it is part of a claim's own name, as in a URL. */
    private static List<String> values(Map<?, ?> claims, String name) {
        Object value = claims.get(name);
        for (int dot = name.indexOf('.'); value == null && dot >= 0; dot = name.indexOf('.', dot + 1)) {
            if (claims.get(name.substring(0, dot)) instanceof Map<?, ?> nested) {
                return values(nested, name.substring(dot + 1));
            }
        }
        return (value instanceof List<?> list ? list.stream() : Stream.ofNullable(value))
                .filter(item -> item instanceof String || item instanceof Number || item instanceof Boolean)
                .map(Object::toString)
                .filter(text -> !text.isBlank())
                .toList();
    }
}
