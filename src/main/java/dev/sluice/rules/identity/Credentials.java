package dev.sluice.rules.identity;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.rules.Identity;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.support.io.Hashes;
import dev.sluice.support.tasks.FairQueue;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds to a request the attributes that its credentials prove. A request without a valid one stays anonymous. */
public final class Credentials implements AutoCloseable {
    /** How often {@link #poll} is meant to run. */
    public static final long POLL_MICROS = 250 * Micros.MILLI;

    private static final String BEARER = "Bearer ";

    private final FairQueue queue;
    /** How often tokens have been rejected for one reason, and the log of those rejections. */
    private record Tally(LongAdder count, ThrottledLog log) {}

    private final Map<Rejection, Tally> rejections = new EnumMap<>(Rejection.class);

    private final Executor keysThread;
    private final Clock clock;
    private volatile @Nullable TokenVerifier verifier;

    /** It is made with the first tokens' keys, so that other rules need no library for them. */
    private volatile @Nullable KeyLoader loader;

    /** Signatures are checked on {@code tokensThread}, and keys are read on {@code keysThread}. */
    public Credentials(Executor tokensThread, Executor keysThread, Clock clock) {
        this.queue = new FairQueue(tokensThread);
        this.keysThread = keysThread;
        this.clock = clock;
        Stream.of(Rejection.values())
                .forEach(reason ->
                        rejections.put(reason, new Tally(new LongAdder(), new ThrottledLog(Credentials.class))));
    }

    /** Throws {@link BadInputException} if the rules name a file of public keys that cannot be used. */
    public static void checkKeyFile(RuleSet rules) {
        Identity.Jwt jwt = rules.attributes().identity().jwt();
        if (jwt != null && KeyLoader.isFile(jwt.keys())) {
            try (KeyLoader loader = new KeyLoader()) {
                var unused = loader.load(jwt.keys(), PublicKeys.NONE);
            } catch (BadInputException e) {
                throw new BadInputException(Words.printable(Path.of(jwt.keys()).toString()) + ": " + e.getMessage());
            }
        }
    }

    /** The same, unless that file is already in use. The keys that were last read from it then still serve. */
    public void checkNewKeyFile(RuleSet rules) {
        Identity.Jwt jwt = rules.attributes().identity().jwt();
        TokenVerifier current = verifier;
        if (jwt == null || current == null || !current.source().location().equals(jwt.keys())) {
            checkKeyFile(rules);
        }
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
                    jwt,
                    old != null && samePlace ? old.source() : new KeySource(jwt.keys(), loader(), keysThread, clock),
                    queue,
                    clock);
        }
    }

    private synchronized KeyLoader loader() {
        KeyLoader made = requireNonNullElseGet(loader, KeyLoader::new);
        loader = made;
        return made;
    }

    /** Keeps the issuer's keys up to date. */
    public void poll() {
        TokenVerifier current = verifier;
        if (current != null) {
            current.source().startIfDue();
        }
    }

    /** A valid token comes before an API key. The future is already complete unless a token is new. */
    public CompletableFuture<Request> identify(
            Request request, RuleSet rules, Function<String, @Nullable String> headers) {
        Identity identity = rules.attributes().identity();
        Identity.ApiKeys keys = identity.apiKeys();
        Map<String, String> found = Map.of();
        boolean tokenIsTheKey = false;
        for (int i = 0; keys != null && found.isEmpty() && i < keys.headers().size(); i++) {
            found = ofKey(keys, headers.apply(keys.headers().get(i)));
            tokenIsTheKey = !found.isEmpty() && keys.headers().get(i).equalsIgnoreCase("Authorization");
        }
        Map<String, String> ofKey = found;
        TokenVerifier tokens = identity.jwt() == null ? null : verifier;
        String token = tokens == null ? null : bearer(headers.apply("Authorization"));

        if (tokens == null || token == null || tokenIsTheKey) {
            return completedFuture(with(request, ofKey));
        }
        Address address = request.address();
        return tokens.verify(token, address == null ? 0 : address.site())
                .thenApply(judgement -> with(request, judgement, ofKey, rules));
    }

    private Request with(Request request, Judgement token, Map<String, String> ofKey, RuleSet rules) {
        Request identified = request.copy();
        Rejection rejection = token.rejection();
        if (rejection != null) {
            Tally tally = requireNonNull(rejections.get(rejection));
            tally.count().increment();
            tally.log().warn(() -> "A token was rejected (" + rejection.label() + "): " + token.cause());
            identified.set(Request.TOKEN_REJECTED, rejection.label());
        }
        if (rejection != null && !ofKey.isEmpty()) {
            ofKey.forEach(identified::set);
        } else {
            token.attributes()
                    .forEach((attribute, values) -> identified.set(attribute, rules.choose(attribute, values)));
        }
        return identified;
    }

    /** How many tokens have been rejected for this reason. */
    public long rejected(Rejection reason) {
        return requireNonNull(rejections.get(reason)).count().sum();
    }

    @Override
    public void close() {
        KeyLoader made = loader;
        if (made != null) {
            made.close();
        }
    }

    private Map<String, String> ofKey(Identity.ApiKeys keys, @Nullable String header) {
        if (header == null || header.isBlank()) {
            return Map.of();
        }
        String key = requireNonNullElse(bearer(header), header);
        Identity.ApiKey known = keys.byHash().get(HexFormat.of().formatHex(Hashes.sha256(key.getBytes(ISO_8859_1))));
        return known == null || clock.wallMicros() >= known.endMicros() ? Map.of() : known.attributes();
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
        Request identified = request.copy();
        attributes.forEach(identified::set);
        return identified;
    }
}
