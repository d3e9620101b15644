package dev.sluice.server.transport;

import dev.sluice.rules.request.Address;
import io.netty.channel.Channel;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What one connection counts for under the shared caps: a descriptor, and the bytes that it holds. Everything but
 * {@link #drop} and the getters runs on the connection's event loop.
 */
public final class Account {
    /** Small changes are not reported, which keeps ordinary requests off the counter that all event loops share. */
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
        // Closing from the head of the pipeline skips TLS, which would wait for the peer to read its farewell.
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

    /** The time on the clock that the connection's deadlines follow. */
    public long nowNanos() {
        return connections.nowNanos();
    }

    /** A connection to a backend counts against the client that it serves. */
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

    /** The same for a connection whose peer has not hung up. */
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

    /** The closed connection's event loop has let go of its buffers. */
    void onFreed() {
        connections.linger(-lingeringBytes.getAndSet(0));
    }

    /** Another event loop may have dropped this connection, whose own loop is too busy to have closed it yet. */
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
