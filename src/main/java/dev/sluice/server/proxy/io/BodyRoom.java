package dev.sluice.server.proxy.io;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Shares out the memory for long bodies that the proxy holds before it forwards them. A body claims all of its room before it is
 * read, because many half-read bodies would block each other. Claims that do not fit wait, and their addresses take turns.
 *
 * <p>A client could claim room and then stall. So a claim that has waited may {@linkplain Claim#insist insist}, and take the room of
 * an address that has more, or of a claim that has had it for long. All event loops share this object.
 */
public final class BodyRoom {
    /** A claim waits for this long at most, and can be made to give way once it has had its room for as long. */
    public static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** This bounds the search for a claim that fits. */
    private static final int MAX_PASSED_OVER = 100;

    private final Map<Address, Set<Claim>> waiting = new LinkedHashMap<>();
    private final Map<Address, Long> bytesByAddress = new HashMap<>();

    /** The granted claims that can still give way, oldest first. */
    private final Set<Claim> yielding = new LinkedHashSet<>();

    private final long maxBytes;
    private final LongSupplier nanos;
    private long usedBytes;

    public BodyRoom(long maxBytes, LongSupplier nanos) {
        this.maxBytes = maxBytes;
        this.nanos = nanos;
    }

    /** The callbacks may run on any thread, and under this object's lock, so they must only hand work over. */
    public synchronized Claim claim(Address address, long bytes, Runnable onGranted, Runnable onEvicted) {
        Claim claim = new Claim(address.subscriber(), bytes, onGranted, onEvicted);
        waiting.computeIfAbsent(claim.address, first -> new LinkedHashSet<>()).add(claim);
        grantInTurn();
        return claim;
    }

    /** An address whose next claim does not fit keeps its place, but does not hold up the smaller claims of others. */
    private void grantInTurn() {
        Optional<Claim> next;
        do {
            next = waiting.values().stream()
                    .limit(MAX_PASSED_OVER)
                    .map(line -> line.iterator().next())
                    .filter(this::fits)
                    .findFirst();
            next.ifPresent(this::grant);
        } while (next.isPresent());
    }

    /** A body that is larger than the whole room gets it alone. */
    private boolean fits(Claim claim) {
        return usedBytes == 0 || usedBytes + claim.wanted <= maxBytes;
    }

    private void grant(Claim claim) {
        Set<Claim> line = requireNonNull(waiting.remove(claim.address));
        line.remove(claim);
        if (!line.isEmpty()) {
            waiting.put(claim.address, line);
        }
        claim.resize(claim.wanted);
        claim.covered = claim.wanted;
        claim.grantedNanos = nanos.getAsLong();
        yielding.add(claim);
        claim.onGranted.run();
    }

    private @Nullable Claim victimFor(Claim claim) {
        Claim greediest = yielding.stream()
                .max(Comparator.comparingLong(other -> bytesOf(other.address)))
                .orElse(null);
        if (greediest == null || bytesOf(greediest.address) > bytesOf(claim.address) + claim.wanted) {
            return greediest;
        }
        Claim oldest = yielding.iterator().next();
        return !oldest.address.equals(claim.address) && nanos.getAsLong() - oldest.grantedNanos >= PATIENCE_NANOS
                ? oldest
                : null;
    }

    private long bytesOf(Address address) {
        return bytesByAddress.getOrDefault(address, 0L);
    }

    /** The room for one body. Close it when the body has gone. */
    public final class Claim {
        private final Address address;

        private final Runnable onGranted;
        private final Runnable onEvicted;
        private long wanted;
        private long counted;
        private long grantedNanos;
        private volatile long covered;

        private Claim(Address address, long wanted, Runnable onGranted, Runnable onEvicted) {
            this.address = address;
            this.wanted = wanted;
            this.onGranted = onGranted;
            this.onEvicted = onEvicted;
        }

        /** The most bytes that the claim covers. It is 0 until the claim has been granted. */
        public long bytes() {
            return covered;
        }

        private void resize(long bytes) {
            long change = bytes - counted;
            counted = bytes;
            usedBytes += change;
            bytesByAddress.put(address, bytesOf(address) + change);
            bytesByAddress.remove(address, 0L);
        }

        /** Takes room from others if that is fair. Returns whether the claim is still waiting. */
        public boolean insist() {
            synchronized (BodyRoom.this) {
                if (!waiting.getOrDefault(address, Set.of()).contains(this)) {
                    return false;
                }
                for (Claim victim; !fits(this) && (victim = victimFor(this)) != null; ) {
                    yielding.remove(victim);
                    victim.resize(0);
                    victim.onEvicted.run();
                }
                if (fits(this)) {
                    grant(this);
                }
                grantInTurn();
                return covered == 0;
            }
        }

        /** Gives back what a body of unknown length has turned out not to need. */
        public void shrinkTo(long bytes) {
            synchronized (BodyRoom.this) {
                wanted = Math.min(wanted, bytes);
                resize(Math.min(counted, bytes));
                grantInTurn();
            }
        }

        /** The body is being forwarded, so it no longer gives way. */
        void keep() {
            synchronized (BodyRoom.this) {
                yielding.remove(this);
            }
        }

        public void close() {
            synchronized (BodyRoom.this) {
                waiting.computeIfPresent(address, (same, line) -> line.remove(this) && line.isEmpty() ? null : line);
                keep();
                shrinkTo(0);
            }
        }
    }
}
