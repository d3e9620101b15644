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
 * The memory budget for long bodies that the proxy buffers before forwarding them. A body claims all of its memory
 * before it is read, because many half-read bodies could otherwise deadlock. Claims that do not fit wait, and are
 * granted round-robin by address.
 *
 * <p>A client could claim memory and then stall. So a claim that has waited may {@linkplain Claim#insist insist}, which
 * evicts claims of an address that holds more, or claims that have been held for a long time. All event loops share
 * this object.
 */
public final class BodyRoom {
    /** The longest that a claim waits, and also the age at which a granted claim can be evicted. */
    public static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** This bounds the search for a claim that fits. */
    private static final int MAX_PASSED_OVER = 100;

    private final Map<Address, Set<Claim>> waiting = new LinkedHashMap<>();
    private final Map<Address, Long> bytesByAddress = new HashMap<>();

    /** The granted claims that can still be evicted, oldest first. */
    private final Set<Claim> yielding = new LinkedHashSet<>();

    private final long maxBytes;
    private final LongSupplier nanos;
    private long usedBytes;

    public BodyRoom(long maxBytes, LongSupplier nanos) {
        this.maxBytes = maxBytes;
        this.nanos = nanos;
    }

    /**
     * Requests memory for a body. The callbacks may run on any thread and under this object's lock, so they must only
     * schedule work.
     */
    public synchronized Claim claim(Address address, long bytes, Runnable onGranted, Runnable onEvicted) {
        Claim claim = new Claim(address.subscriber(), bytes, onGranted, onEvicted);
        waiting.computeIfAbsent(claim.address, first -> new LinkedHashSet<>()).add(claim);
        grantInTurn();
        return claim;
    }

    /**
     * Grants waiting claims round-robin by address. An address whose next claim does not fit keeps its place, but does
     * not block smaller claims from others.
     */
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

    /** Whether the claim can be granted now. A body larger than the whole budget fits when nothing else is held. */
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

    /** The memory reserved for one body. Close it once the body has been forwarded or discarded. */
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

        /** Evicts other claims to make room, if that is fair. Returns whether this claim is still waiting. */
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

        /** Protects the claim from eviction, because its body is now being forwarded. */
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
