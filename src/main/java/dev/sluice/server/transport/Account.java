package dev.sluice.server.transport;

import dev.sluice.rules.request.Address;
import io.netty.channel.Channel;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One connection's use of the shared caps: a file descriptor, and the bytes that it buffers. Everything but
 * {@link #drop} and the getters runs on the connection's event loop.
 */
public final class Account {
    /**
     * Sizes are reported in multiples of this, so that ordinary requests do not contend on the counter that all event
     * loops share.
     */
    private static final long UNREPORTED_BYTES = 2_048;

    private static final long DROPPED = -1;

    private final Connections connections;
    private final Runnable close;
    private final AtomicLong reportedBytes = new AtomicLong();
    private final AtomicLong lingeringBytes = new AtomicLong();
    private long bytes;
    private volatile Address peer;
    private volatile boolean busy;
    private volatile boolean cut;
    private volatile @Nullable CutOff cause;
    private volatile long activeNanos;

    /** {@code close} ends the connection at once, and may be called from any thread. */
    Account(Connections connections, Address peer, Runnable close) {
        this.connections = connections;
        this.peer = peer;
        this.close = close;
    }

    /** Counts a channel until it closes. */
    public static Account open(Connections connections, Channel channel, Address peer) {
        // Close the socket directly, because the TLS handler would wait for the peer to read its close_notify.
        Account account = new Account(
                connections,
                peer,
                () -> channel.eventLoop().execute(() -> channel.unsafe().close(channel.voidPromise())));
        account.touch(false, account.nowNanos());
        var unused = channel.closeFuture().addListener(closed -> {
            account.release();
            account.onFreed();
        });
        connections.add(account);
        return account;
    }

    /** Notes that the connection holds this many bytes more, or fewer. Returns whether its reported size has grown. */
    public boolean addBytes(long change) {
        bytes += change;
        long held = bytes & -UNREPORTED_BYTES;
        long before = reportedBytes.get();
        if (before == held || before == DROPPED || !reportedBytes.compareAndSet(before, held)) {
            return false;
        }
        connections.addBytes(held - before);
        return held > before;
    }

    /** Notes that a request has begun or ended, and whether any is still under way. */
    public void touch(boolean underWay, long nowNanos) {
        busy = underWay;
        activeNanos = nowNanos;
    }

    /** Returns the current time on the clock that the connection's deadlines use. */
    public long nowNanos() {
        return connections.nowNanos();
    }

    /** A connection to a backend, or from a balancer, counts against the client that it serves. */
    public void assign(Address client) {
        peer = client;
    }

    /** Whether memory is getting short, so that the connection should buffer as little as it can. */
    public boolean isTight() {
        return connections.isTight();
    }

    /** Closes the connection at once, from any thread. */
    public void drop() {
        cut = true;
        release();
        close.run();
    }

    /** Like {@link #drop}, but also records why Sluice cut off a peer that was still connected. */
    public void cutOffFor(CutOff why) {
        cause = why;
        drop();
    }

    public @Nullable CutOff cutOff() {
        return cause;
    }

    void release() {
        connections.remove(this);
        long held = Math.max(0, reportedBytes.getAndSet(DROPPED));
        lingeringBytes.addAndGet(held);
        connections.linger(held);
        connections.addBytes(-held);
    }

    /** Called once the event loop has released the closed connection's buffers. */
    void onFreed() {
        connections.linger(-lingeringBytes.getAndSet(0));
    }

    /**
     * Whether the connection has been dropped. It may still be open, if another event loop dropped it and its own is
     * busy.
     */
    public boolean isDropped() {
        return reportedBytes.get() == DROPPED;
    }

    /** Whether Sluice ended the connection with {@link #drop}, and not the peer. */
    public boolean wasCut() {
        return cut;
    }

    public Address peer() {
        return peer;
    }

    long bufferedBytes() {
        return reportedBytes.get();
    }

    boolean isBusy() {
        return busy;
    }

    public long activeNanos() {
        return activeNanos;
    }
}
