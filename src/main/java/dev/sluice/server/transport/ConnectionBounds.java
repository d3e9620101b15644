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
import org.jspecify.annotations.Nullable;

/**
 * The first handler of every accepted connection. It counts the connection and its bytes against the shared caps, runs
 * its one timer, and can stop it from being read. It runs on its event loop.
 */
final class ConnectionBounds extends ChannelDuplexHandler {

    private final Connections connections;
    final Account account;

    private final Channel channel;
    private Protocol protocol;
    private @Nullable ChannelHandlerContext context;
    private @Nullable Future<?> timer;
    private long inputBytes;
    private long outputBytes;

    private boolean paused;
    private boolean restoreAutoRead;

    ConnectionBounds(Channel channel, Address peer, Connections connections) {
        this.channel = channel;
        this.connections = connections;
        this.account = new Account(connections, peer, () -> {
            var unused = requireNonNull(context).close();
        });

        account.touch(false, account.nowNanos());
        this.protocol = now -> closeAt(account.activeNanos() + PeerLimits.HEADERS_NANOS, now);
    }

    @Override
    public void handlerAdded(ChannelHandlerContext added) {
        context = added;
        // Otherwise Netty closes at once when the peer stops sending, before the answers have been flushed.
        channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        var unused = channel.closeFuture().addListener(closed -> {
            account.release();
            requireNonNull(timer).cancel(false);
        });
        timer = channel.eventLoop().schedule(this::onTimer, PeerLimits.HEADERS_NANOS, TimeUnit.NANOSECONDS);
        connections.add(account);
    }

    /**
     * Enforces the deadlines and reschedules itself. No deadline is shorter than the header timeout, so a timer of at
     * most that length never needs to be brought forward.
     */
    private void onTimer() {
        long now = account.nowNanos();
        long delay = Math.min(protocol.enforceDeadlines(now) - now, PeerLimits.HEADERS_NANOS);
        if (channel.isOpen()) {
            timer = channel.eventLoop()
                    .schedule(this::onTimer, delay > 0 ? delay : PeerLimits.HEADERS_NANOS, TimeUnit.NANOSECONDS);
        }
    }

    /** Closes the connection if the deadline has passed, and returns the deadline. */
    long closeAt(long deadlineNanos, long nowNanos) {
        if (nowNanos - deadlineNanos >= 0) {
            account.drop();
        }
        return deadlineNanos;
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object bytes) {
        if (account.isDropped()) {
            ((ByteBuf) bytes).release();
            account.drop();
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
        long bytes = channel.isWritable()
                ? 0
                : Math.min(channel.bytesBeforeWritable(), Integer.MAX_VALUE)
                        + channel.config().getWriteBufferLowWaterMark();
        long change = bytes - outputBytes;
        outputBytes = bytes;
        addBytes(change);
    }

    /**
     * Suppresses reads while paused. A decoder that has produced no message requests a read by itself, which would
     * defeat the pause.
     */
    @Override
    public void read(ChannelHandlerContext ctx) {
        if (!paused) {
            ctx.read();
        }
    }

    /**
     * Pauses reading. Vert.x also turns auto-read off, for a body that nobody reads yet, so resuming turns it back on
     * only if this method turned it off.
     */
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
            // Vert.x turned auto-read on during the pause, and the resulting read was suppressed, so issue it now.
            channel.read();
        } else if (restoreAutoRead) {
            channel.config().setAutoRead(true);
        }
        restoreAutoRead = false;
    }

    void speak(Protocol spoken) {
        protocol = spoken;
    }

    /** Notes the memory that the peer's requests hold now. */
    void setInputBytes(long bytes) {
        long change = bytes - inputBytes;
        inputBytes = bytes;
        addBytes(change);
    }

    private void addBytes(long change) {
        if (account.addBytes(change) && connections.hasNoRoomFor(account.peer(), account.bufferedBytes())) {
            account.drop();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
        ctx.fireChannelInactive();
        account.onFreed();
    }

    boolean isTrusted() {
        return connections.isTrusted(account.peer());
    }
}
