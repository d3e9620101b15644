package dev.sluice.server.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The first handler of every accepted connection. It counts the connection and its bytes against the shared caps, runs
 * its one timer, and can stop it from being read. Everything but {@link #drop} and the getters runs on its event loop.
 */
final class ConnectionGuard extends ChannelDuplexHandler {
    /** Small changes are not reported, which keeps ordinary requests off the counter that all event loops share. */
    private static final long UNREPORTED_BYTES = 1_024;

    private static final long DROPPED = -1;

    private final Connections connections;
    private final Address peer;
    private final LongSupplier nanos;
    private final AtomicLong reportedBytes = new AtomicLong();
    private final AtomicLong lingeringBytes = new AtomicLong();
    private final Channel channel;
    private Protocol protocol;
    private @Nullable ChannelHandlerContext context;
    private @Nullable Future<?> timer;
    private long inputBytes;
    private long outputBytes;
    private long writabilityChangedNanos;
    private boolean paused;
    private boolean restoreAutoRead;
    private volatile boolean busy;
    private volatile long activeNanos;

    ConnectionGuard(Channel channel, Address peer, Connections connections, LongSupplier nanos) {
        this.channel = channel;
        this.connections = connections;
        this.peer = peer;
        this.nanos = nanos;
        this.activeNanos = nanos.getAsLong();
        this.protocol = now -> closeAt(activeNanos + PeerLimits.HEADERS_NANOS, now);
    }

    @Override
    public void handlerAdded(ChannelHandlerContext added) {
        context = added;
        // Otherwise Netty closes at once when the peer stops sending, before the answers have been flushed.
        channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        var unused = channel.closeFuture().addListener(closed -> {
            release();
            requireNonNull(timer).cancel(false);
        });
        timer = channel.eventLoop().schedule(this::onTimer, PeerLimits.HEADERS_NANOS, TimeUnit.NANOSECONDS);
        connections.add(this);
    }

    /** No deadline is ever set nearer than the one for headers, so the timer never needs to be brought forward. */
    private void onTimer() {
        long now = nanos.getAsLong();
        long delay = Math.min(protocol.enforceDeadlines(now) - now, PeerLimits.HEADERS_NANOS);
        if (channel.isOpen()) {
            timer = channel.eventLoop()
                    .schedule(this::onTimer, delay > 0 ? delay : PeerLimits.HEADERS_NANOS, TimeUnit.NANOSECONDS);
        }
    }

    /** Closes the connection if the deadline has passed, and returns the deadline. */
    long closeAt(long deadlineNanos, long nowNanos) {
        if (nowNanos - deadlineNanos >= 0) {
            drop();
        }
        return deadlineNanos;
    }

    /** Another event loop may have dropped this connection, whose own loop is too busy to have closed it yet. */
    @Override
    public void channelRead(ChannelHandlerContext ctx, Object bytes) {
        if (reportedBytes.get() == DROPPED) {
            ((ByteBuf) bytes).release();
            drop();
        } else {
            ctx.fireChannelRead(bytes);
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof ChannelInputShutdownEvent) {
            var unused = ctx.flush().close();
        } else {
            ctx.fireUserEventTriggered(event);
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext ctx) {
        writabilityChangedNanos = nanos.getAsLong();
        measureOutput();
        ctx.fireChannelWritabilityChanged();
        if (channel.isWritable()) {
            protocol.onWritable();
        }
    }

    @Override
    public void flush(ChannelHandlerContext ctx) {
        ctx.flush();
        measureOutput();
    }

    private void measureOutput() {
        outputBytes = channel.isWritable()
                ? 0
                : Math.min(channel.bytesBeforeWritable(), Integer.MAX_VALUE)
                        + channel.config().getWriteBufferLowWaterMark();
        report();
    }

    /** A decoder that got no message asks for more bytes by itself, which would defeat a pause. */
    @Override
    public void read(ChannelHandlerContext ctx) {
        if (!paused) {
            ctx.read();
        }
    }

    /** Vert.x also switches reading off, for a body that nobody wants yet, so only a switch made here is undone. */
    void pauseReading() {
        paused = true;
        restoreAutoRead |= channel.config().isAutoRead();
        channel.config().setAutoRead(false);
    }

    void resumeReading() {
        if (!paused) {
            return;
        }
        paused = false;
        if (channel.config().isAutoRead()) {
            // Vert.x switched reading on during the pause, and the read that this asked for was held back.
            channel.read();
        } else if (restoreAutoRead) {
            channel.config().setAutoRead(true);
        }
        restoreAutoRead = false;
    }

    void speak(Protocol spoken) {
        protocol = spoken;
    }

    /** From now on the connection carries raw bytes. Only the server's own idle timeout applies to those. */
    void becomeTunnel() {
        speak(now -> now + PeerLimits.IDLE_NANOS);
        touch(true);
        resumeReading();
        holdInput(0);
    }

    /** When the peer was last seen to make room for more of its answers. */
    long writableNanos(long nowNanos) {
        return channel.isWritable() ? nowNanos : writabilityChangedNanos;
    }

    /** Notes the memory that the peer's requests hold now. */
    void holdInput(long bytes) {
        inputBytes = bytes;
        report();
    }

    private void report() {
        long held = (inputBytes + outputBytes) & -UNREPORTED_BYTES;
        long before = reportedBytes.get();
        if (before != held && before != DROPPED && reportedBytes.compareAndSet(before, held)) {
            connections.hold(held - before);
            if (held > before && connections.hasNoRoomFor(peer, held)) {
                drop();
            }
        }
    }

    /** Notes that a request has begun or ended, and whether any is still under way. Returns the time. */
    long touch(boolean underWay) {
        return touch(underWay, nanos.getAsLong());
    }

    /** The same, for code that has just read the clock. */
    long touch(boolean underWay, long now) {
        busy = underWay;
        activeNanos = now;
        return now;
    }

    long nowNanos() {
        return nanos.getAsLong();
    }

    /** Closes the connection at once, from any thread. */
    void drop() {
        release();
        var unused = requireNonNull(context).close();
    }

    private void release() {
        connections.remove(this);
        long held = Math.max(0, reportedBytes.getAndSet(DROPPED));
        lingeringBytes.addAndGet(held);
        connections.linger(held);
        connections.hold(-held);
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
        ctx.fireChannelInactive();
        connections.linger(-lingeringBytes.getAndSet(0));
    }

    Address peer() {
        return peer;
    }

    long heldBytes() {
        return reportedBytes.get();
    }

    boolean isBusy() {
        return busy;
    }

    long activeNanos() {
        return activeNanos;
    }
}
