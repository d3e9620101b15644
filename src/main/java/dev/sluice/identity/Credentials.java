package dev.sluice.identity;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Clock;
import dev.sluice.core.Micros;
import dev.sluice.request.Address;
import dev.sluice.request.Request;
import dev.sluice.rules.Identity;
import dev.sluice.rules.RuleSet;
import dev.sluice.util.Hashes;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Adds to a request the attributes that its credentials prove. A request without a valid one stays anonymous. */
public final class Credentials {
    /** How often {@link #poll} is meant to run. */
    public static final long POLL_MICROS = 250 * Micros.MILLI;

    private static final String BEARER = "Bearer ";

    private final FairQueue queue;
    private final Clock clock;
    private volatile @Nullable TokenVerifier verifier;

    /** Signatures are checked on {@code thread}. */
    public Credentials(Executor thread, Clock clock) {
        this.queue = new FairQueue(thread);
        this.clock = clock;
    }

    /** Call this before new rules come into force. It blocks while it reads keys from a new place. */
    public void follow(RuleSet rules) {
        Identity.Jwt jwt = rules.attributes().identity().jwt();
        TokenVerifier old = verifier;
        if (jwt == null) {
            verifier = null;
        } else if (old == null || !old.settings().equals(jwt)) {
            boolean samePlace = old != null && old.source().location().equals(jwt.keys());
            verifier = new TokenVerifier(
                    jwt, old != null && samePlace ? old.source() : new KeySource(jwt.keys(), clock), queue, clock);
        }
    }

    /** Keeps the issuer's keys up to date. This blocks, and is for one thread at a time. */
    public void poll() {
        TokenVerifier current = verifier;
        if (current != null) {
            current.source().poll();
        }
    }

    /** A valid token comes before an API key. The future is already complete unless a token is new. */
    public CompletableFuture<Request> identify(
            Request request, Identity identity, Function<String, @Nullable String> headers) {
        Identity.ApiKeys keys = identity.apiKeys();
        Map<String, String> ofKey = keys == null ? Map.of() : ofKey(keys, headers.apply(keys.header()));
        TokenVerifier tokens = identity.jwt() == null ? null : verifier;
        String token = tokens == null ? null : bearer(headers.apply("Authorization"));
        if (tokens == null || token == null) {
            return completedFuture(with(request, ofKey));
        }
        Address address = request.address();
        return tokens.verify(token, address == null ? 0 : address.site())
                .thenApply(ofToken -> with(request, ofToken.isEmpty() ? ofKey : ofToken));
    }

    private static Map<String, String> ofKey(Identity.ApiKeys keys, @Nullable String header) {
        if (header == null) {
            return Map.of();
        }
        String key = requireNonNullElse(bearer(header), header);
        return keys.byHash().getOrDefault(HexFormat.of().formatHex(Hashes.sha256(key.getBytes(ISO_8859_1))), Map.of());
    }

    /** The token in an {@code Authorization} header, or null if the header has another scheme. */
    public static @Nullable String bearer(@Nullable String header) {
        return header != null && header.regionMatches(true, 0, BEARER, 0, BEARER.length())
                ? header.substring(BEARER.length()).strip()
                : null;
    }

    private static Request with(Request request, Map<String, String> attributes) {
        if (attributes.isEmpty()) {
            return request;
        }
        Request.Builder identified = request.toBuilder();
        attributes.forEach(identified::with);
        return identified.build();
    }
}
