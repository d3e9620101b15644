package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.proxy.backend.Backends;
import dev.sluice.server.proxy.backend.Pool;
import dev.sluice.server.proxy.backend.Upstream;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the backend for each attempt of one request, and tells that backend's health how the attempt went. */
final class BackendChoice {
    private final Pool pool;
    private final Backends backends;
    private List<Backends.Target> unreachable = List.of();
    private Backends.@Nullable Target current;
    private boolean repeated;

    BackendChoice(Pool pool, Backends backends) {
        this.backends = backends;
        this.pool = pool;
    }

    /** The backend to try, or null if none is left. */
    Backends.@Nullable Target next(long nowNanos) {
        // On a retry, prefer another backend, because one that has just closed a connection may be shutting down.
        Backends.Target other =
                current == null ? pool.ownersBackend(backends) : backends.choose(withCurrent(), nowNanos);
        Backends.Target chosen = other != null ? other : backends.choose(unreachable, nowNanos);
        if (chosen == null && unreachable.size() == 1 && repeat()) {
            // If there is only one backend, retry it once.
            chosen = unreachable.get(0);
        }
        current = chosen == null ? current : chosen;
        return chosen;
    }

    void onUnreachable() {
        unreachable = withCurrent();
    }

    private List<Backends.Target> withCurrent() {
        return Stream.concat(unreachable.stream(), Stream.ofNullable(current)).toList();
    }

    /** Uses up the request's single retry, and returns whether it was still available. */
    boolean repeat() {
        boolean first = !repeated;
        repeated = true;
        return first;
    }

    boolean isRepeated() {
        return repeated;
    }

    /** Tells the backend's health how a request went. Every answer but 502, 503 and 504 shows that it works. */
    void onAnswer(int status, long sentNanos, long nowNanos) {
        if (status >= 502 && status <= 504) {
            requireNonNull(current).onFailure(sentNanos, nowNanos);
        } else {
            requireNonNull(current).onSuccess(sentNanos);
        }
    }

    void onGivenUp(long sentNanos) {
        requireNonNull(current).onGivenUp(sentNanos);
    }

    Upstream upstream() {
        return requireNonNull(current).upstream();
    }

    /** Returns " at " and the address of the latest attempt, for log messages, or "" if there was no attempt. */
    String where() {
        return current == null ? "" : " at " + current;
    }
}
