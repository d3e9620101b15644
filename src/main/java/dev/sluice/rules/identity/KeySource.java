package dev.sluice.rules.identity;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Keeps an issuer's keys up to date. If they cannot be read, the old ones stay. */
final class KeySource {
    private static final ThrottledLog LOG = new ThrottledLog(KeySource.class);
    private static final long REFRESH_MICROS = 5 * Micros.MINUTE;

    /** Unknown keys, however many, and failures cause at most one fetch in this time. */
    private static final long RETRY_MICROS = 5 * Micros.SECOND;

    private static final long WAIT_MICROS = Micros.SECOND;
    private static final int MAX_WAITERS = 1_024;

    private final URI location;
    private final KeyLoader loader;
    private final Executor thread;
    private final Clock clock;
    private volatile PublicKeys keys = PublicKeys.NONE;

    // This object's monitor guards the rest.
    private final List<CompletableFuture<@Nullable Void>> waiters = new ArrayList<>();
    private boolean fetching;
    private boolean wanted;
    private long retryMicros = Long.MIN_VALUE;
    private long refreshMicros;

    /** Blocks while it reads the keys for the first time. Later reads run on {@code thread}. */
    KeySource(URI location, KeyLoader loader, Executor thread, Clock clock) {
        this.location = location;
        this.loader = loader;
        this.thread = thread;
        this.clock = clock;
        refresh();
    }

    URI location() {
        return location;
    }

    PublicKeys keys() {
        return keys;
    }

    /** Asks for newer keys. The future completes when they have been read or after a second, and at once if no fetch is allowed yet. */
    synchronized CompletableFuture<@Nullable Void> refreshBriefly() {
        wanted |= !fetching;
        startIfDue();
        if (!fetching || waiters.size() >= MAX_WAITERS) {
            return completedFuture(null);
        }
        CompletableFuture<@Nullable Void> waiter = new CompletableFuture<>();
        waiters.add(waiter);
        clock.schedule(WAIT_MICROS, () -> waiter.complete(null));
        return waiter;
    }

    /** Starts to read the keys if that is due. */
    synchronized void startIfDue() {
        long nowMicros = clock.nowMicros();
        boolean retry = wanted && nowMicros >= retryMicros;
        if (!fetching && (retry || nowMicros >= refreshMicros)) {
            retryMicros = retry ? nowMicros + RETRY_MICROS : retryMicros;
            fetching = true;
            wanted = false;
            thread.execute(this::refresh);
        }
    }

    private void refresh() {
        boolean failed = true;
        try {
            keys = loader.load(location, keys);
            failed = false;
        } catch (BadInputException e) {
            LOG.warn(() -> "The keys at " + location + " cannot be read, so "
                    + (keys.isEmpty() ? "requests with a token get 503: " : "only the keys known so far are accepted: ")
                    + e.getMessage());
        } finally {
            endFetch(failed).forEach(waiter -> waiter.complete(null));
        }
    }

    /** Returns those who waited for it. */
    private synchronized List<CompletableFuture<@Nullable Void>> endFetch(boolean failed) {
        fetching = false;
        wanted = failed;
        refreshMicros = KeyLoader.isFile(location) ? 0 : clock.nowMicros() + REFRESH_MICROS;
        List<CompletableFuture<@Nullable Void>> served = List.copyOf(waiters);
        waiters.clear();
        return served;
    }
}
