package dev.sluice.identity;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Clock;
import dev.sluice.core.Micros;
import dev.sluice.rules.Identity;
import dev.sluice.util.Hashes;
import java.nio.ByteBuffer;
import java.security.PublicKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.jose4j.jwa.AlgorithmConstraints;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.jwt.JwtClaims;
import org.jose4j.jwt.NumericDate;
import org.jose4j.jwt.consumer.InvalidJwtException;
import org.jose4j.jwt.consumer.JwtConsumerBuilder;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** Verifies signed tokens away from the event loops, and remembers the good ones until they expire or the keys change. */
final class TokenVerifier {
    private static final int MAX_TOKEN_CHARS = 16 * 1024;

    /** A remembered token takes about 400 bytes, so together they take at most a twentieth of the heap. */
    private static final int HEAP_PER_TOKEN = 8 * 1024;

    /** An issuer's clock may be this far ahead, so that a new token is not yet valid by ours. */
    private static final int SKEW_SECONDS = 30;

    private static final String[] ASYMMETRIC = {
        "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"
    };

    private record Verified(Map<String, String> attributes, long expiryMicros, PublicKeys keys) {}

    /** The keys are the tokens' hashes, so that an entry is small and holds no credential. */
    private final Map<ByteBuffer, Verified> known = new ConcurrentHashMap<>();

    private final long maxKnown = Runtime.getRuntime().maxMemory() / HEAP_PER_TOKEN;
    private final Identity.Jwt settings;
    private final KeySource source;
    private final FairQueue queue;
    private final Clock clock;

    TokenVerifier(Identity.Jwt settings, KeySource source, FairQueue queue, Clock clock) {
        this.settings = settings;
        this.source = source;
        this.queue = queue;
        this.clock = clock;
    }

    Identity.Jwt settings() {
        return settings;
    }

    KeySource source() {
        return source;
    }

    /** The token's attributes, or none if it is not valid. The future can fail with {@link VerifierBusyException}. */
    CompletableFuture<Map<String, String>> verify(String token, long origin) {
        if (token.length() > MAX_TOKEN_CHARS) {
            return completedFuture(Map.of());
        }
        ByteBuffer hash = ByteBuffer.wrap(Hashes.sha256(token.getBytes(ISO_8859_1)));
        Map<String, String> attributes = recall(hash);
        if (attributes != null) {
            return completedFuture(attributes);
        }
        CompletableFuture<Map<String, String>> answer = new CompletableFuture<>();
        queue.add(
                origin,
                () -> {
                    try {
                        answer.complete(Objects.requireNonNullElseGet(recall(hash), () -> learn(token, hash)));
                    } catch (RuntimeException | Error e) {
                        answer.completeExceptionally(e);
                    }
                },
                () -> answer.completeExceptionally(new VerifierBusyException()));
        return answer;
    }

    private @Nullable Map<String, String> recall(ByteBuffer hash) {
        Verified verified = known.get(hash);
        if (verified == null || !source.keys().equals(verified.keys())) {
            return null;
        }
        return clock.nowMicros() < verified.expiryMicros() ? verified.attributes() : Map.of();
    }

    /** Bad tokens are not remembered, because anyone could push the good ones out with them. */
    private Map<String, String> learn(String token, ByteBuffer hash) {
        PublicKeys keys = source.keys();
        JwtClaims claims = claims(token, keys);
        if (claims == null) {
            return Map.of();
        }
        Map<String, String> attributes = new HashMap<>();
        settings.claims()
                .forEach((attribute, claim) ->
                        attributes.computeIfAbsent(attribute, name -> text(claims.getClaimsMap(), claim)));
        long expiry = claims.getClaimValue("exp") instanceof Number seconds
                ? (long) (seconds.doubleValue() * Micros.SECOND)
                : Long.MAX_VALUE;
        makeRoom();
        known.put(hash, new Verified(Map.copyOf(attributes), expiry, keys));
        return clock.nowMicros() < expiry ? attributes : Map.of();
    }

    private void makeRoom() {
        if (known.size() >= maxKnown) {
            long nowMicros = clock.nowMicros();
            known.values()
                    .removeIf(token -> token.expiryMicros() <= nowMicros
                            || ThreadLocalRandom.current().nextInt(10) == 0);
        }
    }

    private @Nullable JwtClaims claims(String token, PublicKeys keys) {
        List<PublicKey> candidates;
        try {
            JsonWebSignature signature = new JsonWebSignature();
            signature.setCompactSerialization(token);
            candidates = keys.candidates(signature.getKeyIdHeaderValue());
        } catch (JoseException | RuntimeException notAToken) {
            return null;
        }
        if (candidates.isEmpty()) {
            source.want();
        }
        return candidates.stream()
                .map(key -> claims(token, key))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    private @Nullable JwtClaims claims(String token, PublicKey key) {
        JwtConsumerBuilder consumer = new JwtConsumerBuilder()
                .setVerificationKey(key)
                .setJwsAlgorithmConstraints(AlgorithmConstraints.ConstraintType.PERMIT, ASYMMETRIC)
                .setEvaluationTime(NumericDate.fromMilliseconds(clock.nowMicros() / Micros.MILLI))
                .setAllowedClockSkewInSeconds(SKEW_SECONDS);
        if (settings.issuer() != null) {
            consumer.setExpectedIssuer(settings.issuer());
        }
        if (settings.audience() == null) {
            consumer.setSkipDefaultAudienceValidation();
        } else {
            consumer.setExpectedAudience(settings.audience());
        }
        try {
            return consumer.build().processToClaims(token);
        } catch (InvalidJwtException invalid) {
            return null;
        }
    }

    /** A dot leads into a nested object, unless it is part of a claim's own name, as in a URL. */
    private static @Nullable String text(Map<?, ?> claims, String name) {
        Object value = claims.get(name);
        if (value instanceof String || value instanceof Number || value instanceof Boolean) {
            return value.toString();
        }
        for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
            if (claims.get(name.substring(0, dot)) instanceof Map<?, ?> nested) {
                return text(nested, name.substring(dot + 1));
            }
        }
        return null;
    }
}
