package dev.sluice.server.transport;

import dev.sluice.rules.request.Address;
import dev.sluice.support.tasks.ThrottledLog;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Tracks all open connections and enforces two shared caps: their number, and the bytes that they buffer. When a cap is
 * exceeded, the addresses that use the most lose connections, so that a flood never locks out a new client.
 */
public final class Connections {
    private static final ThrottledLog LOG = new ThrottledLog(Connections.class);

    /** An idle connection takes about 4 KB, so all of them together take at most a quarter of the heap. */
    private static final long HEAP_PER_CONNECTION = 16 * 1024;

    /** File descriptors reserved for the JVM, which keeps many of its jars open. */
    private static final int OWN_FILES = 256;

    private static final int MOST_CONNECTIONS = 100_000;
    private static final int HEAP_PER_BUFFERED_BYTE = 8;

    /** An ordinary request holds less than this. */
    private static final int SMALL_BYTES = 16 * 1024;

    /** A snapshot of a connection's figures, so that they cannot change during a sort. */
    private record Candidate(
            Account account, Address peer, boolean trusted, long bytes, boolean busy, long activeNanos) {}

    private final Set<Account> open = ConcurrentHashMap.newKeySet();
    private final AtomicLong bytes = new AtomicLong();
    private final AtomicLong lingeringBytes = new AtomicLong();
    private final LongAdder dropped = new LongAdder();
    private final AtomicBoolean shedding = new AtomicBoolean();
    private final int maxConnections;
    private final long maxBytes;
    private final Predicate<Address> trusted;
    private final LongSupplier nanos;

    /** Peers that are {@code trusted} are the last to lose a connection. Every deadline is measured on {@code nanos}. */
    Connections(int maxConnections, long maxBytes, Predicate<Address> trusted, LongSupplier nanos) {
        this.maxConnections = maxConnections;
        this.maxBytes = maxBytes;
        this.trusted = trusted;
        this.nanos = nanos;
    }

    /** Derives the caps from the heap, and keeps a tenth of the process's file descriptors for other uses. */
    public static Connections sizedFor(
            long heapBytes, long fileDescriptors, Predicate<Address> trusted, LongSupplier nanos) {
        long connections = Math.min(
                Math.min(heapBytes / HEAP_PER_CONNECTION, MOST_CONNECTIONS),
                Math.max(fileDescriptors / 2, fileDescriptors - fileDescriptors / 10 - OWN_FILES));
        return new Connections((int) connections, heapBytes / HEAP_PER_BUFFERED_BYTE, trusted, nanos);
    }

    public long nowNanos() {
        return nanos.getAsLong();
    }

    void add(Account account) {
        open.add(account);
        shedIfNeeded();
    }

    void remove(Account account) {
        open.remove(account);
    }

    boolean isTrusted(Address peer) {
        return trusted.test(peer);
    }

    boolean isTight() {
        return bytes.get() > maxBytes / 2;
    }

    void addBytes(long change) {
        if (bytes.addAndGet(change) > maxBytes && change > 0) {
            shedIfNeeded();
        }
    }

    /** Counts the bytes of closed connections, which are not freed until their event loop finishes its iteration. */
    void linger(long change) {
        lingeringBytes.addAndGet(change);
    }

    /**
     * Whether a connection that has grown to this size must close at once. In one event loop iteration a flood can fill
     * the budget many times over, and closing other connections frees nothing until that iteration ends.
     */
    boolean hasNoRoomFor(Address peer, long held) {
        long lingering = lingeringBytes.get();
        boolean noRoom =
                held > SMALL_BYTES && lingering > maxBytes / 2 && (lingering > maxBytes || !trusted.test(peer));
        dropped.add(noRoom ? 1 : 0);
        return noRoom;
    }

    /**
     * Closes connections if a cap is exceeded. Each pass frees more than necessary, so that a flood needs few passes.
     */
    private void shedIfNeeded() {
        if ((open.size() <= maxConnections && bytes.get() <= maxBytes) || !shedding.compareAndSet(false, true)) {
            return;
        }
        try {
            List<Candidate> all = open.stream()
                    .map(account -> new Candidate(
                            account,
                            account.peer().subscriber(),
                            trusted.test(account.peer()),
                            account.bufferedBytes(),
                            account.isBusy(),
                            account.activeNanos()))
                    .toList();
            if (all.size() > maxConnections) {
                shedConnections(all);
            } else {
                shedBytes(all);
            }
        } finally {
            shedding.set(false);
        }
    }

    /** Repeatedly closes the largest connection of whichever address buffers the most. */
    private void shedBytes(List<Candidate> all) {
        record Holder(Deque<Candidate> largestFirst, long bytes) {}
        PriorityQueue<Holder> greediest = new PriorityQueue<>(Comparator.<Holder, Boolean>comparing(
                        holder -> holder.largestFirst().getFirst().trusted())
                .thenComparingLong(holder -> -holder.bytes()));
        all.stream()
                .filter(candidate -> candidate.bytes() > 0)
                .sorted(Comparator.comparingLong(candidate -> -candidate.bytes()))
                .collect(Collectors.groupingBy(Candidate::peer, Collectors.toCollection(ArrayDeque::new)))
                .values()
                .forEach(own -> greediest.add(
                        new Holder(own, own.stream().mapToLong(Candidate::bytes).sum())));
        while (bytes.get() > maxBytes - maxBytes / 8 && !greediest.isEmpty()) {
            Holder holder = greediest.remove();
            Candidate largest = holder.largestFirst().removeFirst();
            drop(largest, "connections hold " + (maxBytes >> 20) + " MB of requests and answers");
            if (!holder.largestFirst().isEmpty()) {
                greediest.add(new Holder(holder.largestFirst(), holder.bytes() - largest.bytes()));
            }
        }
    }

    /** Repeatedly closes the longest-idle connection of whichever address has the most connections. */
    private void shedConnections(List<Candidate> all) {
        Map<Address, Deque<Candidate>> byPeer = all.stream()
                .sorted(Comparator.comparing(Candidate::busy).thenComparingLong(Candidate::activeNanos))
                .collect(Collectors.groupingBy(Candidate::peer, Collectors.toCollection(ArrayDeque::new)));
        // A trusted peer is spared only while it leaves room for others, or they could not connect at all.
        PriorityQueue<Deque<Candidate>> greediest = new PriorityQueue<>(Comparator.<Deque<Candidate>, Boolean>comparing(
                        own -> own.getFirst().trusted() && own.size() < maxConnections * 0.9)
                .thenComparingInt(own -> -own.size()));
        greediest.addAll(byPeer.values());
        for (int excess = all.size() - maxConnections + maxConnections / 50;
                excess > 0 && !greediest.isEmpty();
                excess--) {
            Deque<Candidate> own = greediest.remove();
            drop(own.removeFirst(), maxConnections + " connections are open");
            if (!own.isEmpty()) {
                greediest.add(own);
            }
        }
    }

    private void drop(Candidate candidate, String cause) {
        dropped.increment();
        candidate.account().cutOffFor(CutOff.NO_ROOM);
        LOG.warn(() ->
                "Closing the connections that use the most, because " + cause + ", which is the cap for this heap");
    }

    public int count() {
        return open.size();
    }

    public int capacity() {
        return maxConnections;
    }

    public long bufferedBytes() {
        return bytes.get();
    }

    /** How many connections were closed to keep within a cap. */
    public long dropped() {
        return dropped.sum();
    }
}
