package dev.sluice.rules.override;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.rules.file.OverrideReader;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Makes and ends overrides, and keeps them. With a shared store that is their home, and each node has a copy in its state
 * directory for outages. The methods that wait for the store or the disk run one at a time, on a thread of their own.
 */
public final class Overrides {
    /** How often {@link #synchronize} is meant to run. */
    public static final long POLL_MICROS = 500 * Micros.MILLI;

    private static final ThrottledLog LOG = new ThrottledLog(Overrides.class);
    private static final String NAME = "overrides";
    private static final String FILE = "overrides.jsonl";

    /** With the ended ids, the list then still fits in one item of Memcached. */
    private static final int MAX_BYTES = 600_000;

    private static final int MAX_TRIES = 20;

    private final OverriddenRules rules;
    private final @Nullable SharedValues shared;
    private final @Nullable StateDirectory directory;
    private final Executor thread;
    private OverrideList known;
    private OverrideList saved;
    private SharedValues.Value lastRead = SharedValues.Value.ABSENT;
    private OverrideList inStore = OverrideList.EMPTY;

    /** Puts the saved overrides in force. Throws {@link BadInputException} if they have a newer format. */
    public Overrides(
            OverriddenRules rules, @Nullable SharedValues shared, @Nullable StateDirectory directory, Executor thread)
            throws IOException {
        this.rules = rules;
        this.shared = shared;
        this.directory = directory;
        this.thread = thread;
        saved = directory == null
                ? OverrideList.EMPTY
                : OverrideList.parse(requireNonNullElse(directory.read(FILE), ""));
        known = saved;
        rules.follow(known.newestFirst());
    }

    /** The future fails with {@link BadInputException}, {@link StoreUnavailableException} or {@link UncheckedIOException}. */
    public CompletableFuture<StoredOverride> make(byte[] json) {
        return CompletableFuture.supplyAsync(() -> add(requested(json)), thread);
    }

    /** Publishes the override, and ends those that it repeats. */
    private StoredOverride add(StoredOverride override) {
        Map<String, Instant> repeated = known.made().values().stream()
                .filter(override::repeats)
                .collect(Collectors.toMap(StoredOverride::id, old -> rules.now()));
        OverrideList addition = new OverrideList(Map.of(override.id(), override), repeated);
        OverrideList live = new OverrideList(known.merge(addition, rules.now()).made(), Map.of());
        if (live.text().getBytes(UTF_8).length > MAX_BYTES) {
            throw new BadInputException("The overrides would take over " + MAX_BYTES / 1_000
                    + " KB; end some, or move them to the rules file");
        }
        publish(addition);
        return override;
    }

    /** The newest override wins. So a new one is dated after all others, even if this node's clock is behind. */
    private StoredOverride requested(byte[] json) {
        StoredOverride override =
                StoredOverride.requested(json, rules.fileRules().attributes(), rules.now());
        OverrideReader.checkNew(rules.fileRules(), override.rule(), override.definition());
        // Another node may have made one a moment ago.
        publish(OverrideList.EMPTY);
        return override.dated(known.made().values().stream()
                .map(other -> other.createdAt().plusMillis(1))
                .reduce(override.createdAt(), BinaryOperator.maxBy(Comparator.naturalOrder())));
    }

    /** The future says whether there was such an override. */
    public CompletableFuture<Boolean> end(String id) {
        return CompletableFuture.supplyAsync(
                () -> {
                    // Another node may have made it a moment ago.
                    publish(OverrideList.EMPTY);
                    boolean exists = known.made().containsKey(id);
                    if (exists) {
                        publish(new OverrideList(Map.of(), Map.of(id, rules.now())));
                    }
                    return exists;
                },
                thread);
    }

    /** Takes in what other nodes have done, and gives the store whatever it has lost. Call it on the thread. */
    public void synchronize() {
        try {
            publish(OverrideList.EMPTY);
        } catch (BadInputException e) {
            LOG.warn(() -> "The shared overrides were left as they are, because " + e.getMessage());
        } catch (CompletionException | StoreUnavailableException e) {
            // The store's health has logged an outage, and the known overrides stay in force through it.
            if (!StoreUnavailableException.isCauseOf(e)) {
                throw e;
            }
        }
    }

    private void publish(OverrideList change) {
        OverrideList next = shared == null ? known.merge(change, rules.now()) : share(shared, change);
        try {
            if (directory != null && !saved.hasAllOf(next)) {
                directory.write(FILE, next.text());
                saved = next;
            }
        } catch (IOException e) {
            if (shared == null) {
                throw new UncheckedIOException(e);
            }
            LOG.warn(() -> "This node's copy of the overrides cannot be saved in " + directory + ": " + Words.of(e));
        }
        known = next;
        rules.follow(next.newestFirst());
    }

    private OverrideList share(SharedValues store, OverrideList change) {
        for (int tries = 0; tries < MAX_TRIES; tries++) {
            SharedValues.Value value = store.read(NAME, lastRead).join();
            if (!value.equals(lastRead)) {
                inStore = OverrideList.parse(value.text());
                lastRead = value;
            }
            OverrideList next = known.withoutThoseEndedIn(inStore)
                    .merge(change, rules.now())
                    .merge(inStore, rules.now());
            if (inStore.hasAllOf(next)
                    || store.replace(NAME, value, next.text()).join()) {
                return next;
            }
        }
        throw new StoreUnavailableException();
    }

    public List<OverriddenRules.Standing> standings() {
        return rules.standings();
    }

    /** Whether the overrides outlive this process. */
    public boolean areKept() {
        return shared != null || directory != null;
    }
}
