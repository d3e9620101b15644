package dev.sluice.store.shared;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.store.fallback.Fallback;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** This node's part in a fleet that shares a store. It builds the {@link SharedStore} and keeps up the heartbeat. */
public final class Fleet {
    public static final long SWEEP_MICROS = Micros.SECOND;

    private static final ThrottledLog LOG = new ThrottledLog(Fleet.class);
    private static final long BEAT_MICROS = Micros.SECOND;
    private static final int ALIVE_SECONDS = 4;

    /** Sweeping the fallback's last readings visits every counter, so it is done only once in this many sweeps. */
    private static final int SWEEPS_PER_PASS = 5;

    private static final Pattern SAVED_MEMBER = Pattern.compile("(\\S+) (\\d+\\.\\d+ .*)");

    /**
     * This node.
     *
     * @param share its share of each limit in an outage, or null to work that out from the weights
     */
    public record Self(
            double weight,
            @Nullable String region,
            @Nullable Double share) {}

    private final SharedBackend backend;
    private final Clock clock;

    private final Member member;
    private final Membership membership;

    private final Fallback fallback;
    private final SharedStore store;
    private volatile boolean stopped;
    private long sweeps;

    /** {@code memory} holds the counters of an outage. */
    public Fleet(SharedBackend backend, Self self, MemoryStore memory, Clock clock) {
        this.backend = backend;
        this.clock = clock;

        this.member = new Member(UUID.randomUUID().toString(), self.weight(), requireNonNullElse(self.region(), ""));
        this.membership = new Membership(member, self.share());
        this.fallback =
                new Fallback(memory, spec -> membership.share(spec.sharing().regional()), clock);
        this.store = new SharedStore(backend.counters(), fallback, clock);
    }

    /** The future completes once the store has been tried, whether or not it answered. */
    public CompletableFuture<?> start() {
        return backend.start().thenCompose(tried -> beat());
    }

    private CompletableFuture<?> beat() {
        if (stopped) {
            return completedFuture(null);
        }
        return StoreUnavailableException.tolerate(Futures.start(() -> backend.announce(member, ALIVE_SECONDS))
                        .thenAccept(membership::learn))
                .whenComplete((learned, failure) ->
                        clock.schedule(BEAT_MICROS, () -> LOG.watch(beat(), "The heartbeat failed")));
    }

    /** Frees what this node has cached and no longer needs. Call it from one background thread. */
    public void sweep() {
        store.refusals.sweep();
        if (!health().allUp()) {
            fallback.estimates.buildAll();
        } else if (sweeps++ % SWEEPS_PER_PASS == 0) {
            fallback.estimates.sweep();
        }
    }

    /** Tells the other nodes that this one is leaving, and disconnects. */
    public CompletableFuture<?> stop() {
        stopped = true;
        store.writeBack.stop();
        fallback.estimates.buildAll();
        Member leaving = new Member(member.id(), 0, member.region());
        return StoreUnavailableException.tolerate(backend.announce(leaving, ALIVE_SECONDS))
                .thenCompose(told -> backend.stop());
    }

    /** Returns the other nodes, one per line, in the form that {@link #restoreMembers} reads after a restart. */
    public String members() {
        return membership.others().stream()
                .map(other -> other.id() + " " + other.description() + "\n")
                .sorted()
                .collect(Collectors.joining());
    }

    /** Restores the saved members, so that a node that starts during an outage keeps its previous share. */
    public void restoreMembers(String saved) {
        membership.restore(SAVED_MEMBER
                .matcher(saved)
                .results()
                .flatMap(line -> Member.parse(line.group(1), line.group(2)))
                .toList());
    }

    /** This node's id, which is new at each start. */
    public String id() {
        return member.id();
    }

    public List<String> otherIds() {
        return membership.others().stream().map(Member::id).toList();
    }

    public SharedStore store() {
        return store;
    }

    public SharedBackend backend() {
        return backend;
    }

    public StoreHealth health() {
        return backend.health();
    }

    /** Returns the number of nodes last seen, including this one, or 0 until the store has answered. */
    public int nodes() {
        return membership.count();
    }

    public double share() {
        return membership.share(false);
    }

    public long fallbackDecisions() {
        return fallback.decisions();
    }
}
