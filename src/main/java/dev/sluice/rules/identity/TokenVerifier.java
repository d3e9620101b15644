package dev.sluice.rules.identity;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.rules.Identity;
import dev.sluice.support.io.Hashes;
import dev.sluice.support.io.Heap;
import dev.sluice.support.tasks.FairQueue;
import dev.sluice.support.text.ProblemException;
import dev.sluice.support.time.Clock;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Verifies signed tokens away from the event loops, and remembers the good ones until they expire or the keys change. */
final class TokenVerifier {
    private static final int MAX_TOKEN_CHARS = 16 * 1024;

    /** A remembered token takes about 500 bytes, so together they take at most a sixteenth of the heap. */
    private static final int HEAP_PER_TOKEN = 8 * 1024;

    private record Verified(Judgement judgement, PublicKeys keys) {}

    /** The keys are the tokens' hashes, so that an entry is small and holds no credential. */
    private final Map<ByteBuffer, Verified> known = new ConcurrentHashMap<>();

    private final long maxKnown = Heap.usableBytes() / HEAP_PER_TOKEN;
    private final TokenCheck check;
    private final KeySource source;
    private final FairQueue queue;
    private final Clock clock;

    TokenVerifier(Identity.Jwt settings, KeySource source, FairQueue queue, Clock clock) {
        this.check = new TokenCheck(settings);
        this.source = source;
        this.queue = queue;
        this.clock = clock;
    }

    Identity.Jwt settings() {
        return check.settings();
    }

    KeySource source() {
        return source;
    }

    /** The future can fail with {@link ProblemException}, if the token cannot be judged just now. */
    CompletableFuture<Judgement> verify(String token, long origin) {
        if (token.length() > MAX_TOKEN_CHARS) {
            return completedFuture(Judgement.rejected(Rejection.MALFORMED, "it is longer than 16 KiB"));
        }
        ByteBuffer hash = ByteBuffer.wrap(Hashes.sha256(token.getBytes(ISO_8859_1)));
        Judgement recalled = recall(hash);
        if (recalled != null) {
            return completedFuture(recalled);
        }
        PublicKeys keys = source.keys();
        if (keys.isEmpty()) {
            return source.refreshBriefly()
                    .thenCompose(waited -> source.keys().isEmpty()
                            ? failedFuture(
                                    new ProblemException(503, "The keys for verifying tokens have not arrived yet"))
                            : enqueue(token, hash, origin));
        }
        return enqueue(token, hash, origin)
                .thenCompose(first -> first.mayNeedNewKeys()
                        ? source.refreshBriefly()
                                .thenCompose(waited -> source.keys().equals(keys)
                                        ? completedFuture(first)
                                        : enqueue(token, hash, origin))
                        : completedFuture(first));
    }

    private CompletableFuture<Judgement> enqueue(String token, ByteBuffer hash, long origin) {
        CompletableFuture<Judgement> answer = new CompletableFuture<>();
        queue.add(
                origin,
                () -> {
                    try {
                        answer.complete(Objects.requireNonNullElseGet(recall(hash), () -> learn(token, hash)));
                    } catch (RuntimeException | Error e) {
                        answer.completeExceptionally(e);
                    }
                },
                () -> answer.completeExceptionally(
                        new ProblemException(503, "Too many tokens are waiting to be verified")));
        return answer;
    }

    private @Nullable Judgement recall(ByteBuffer hash) {
        Verified verified = known.get(hash);
        return verified == null || !source.keys().equals(verified.keys())
                ? null
                : verified.judgement().at(clock.wallMicros());
    }

    /** Bad tokens are not remembered, because anyone could push the good ones out with them. */
    private Judgement learn(String token, ByteBuffer hash) {
        PublicKeys keys = source.keys();
        long wallMicros = clock.wallMicros();
        Judgement judgement = check.judge(token, keys, wallMicros);
        if (judgement.rejection() == null || judgement.rejection() == Rejection.NO_CLIENT) {
            makeRoom(wallMicros);
            known.put(hash, new Verified(judgement, keys));
        }
        return judgement.at(wallMicros);
    }

    private void makeRoom(long wallMicros) {
        if (known.size() >= maxKnown) {
            known.values()
                    .removeIf(token -> token.judgement().expiryMicros() <= wallMicros
                            || ThreadLocalRandom.current().nextInt(10) == 0);
        }
    }
}
