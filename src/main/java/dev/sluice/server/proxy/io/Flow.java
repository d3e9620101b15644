package dev.sluice.server.proxy.io;

import dev.sluice.server.transport.Account;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufHolder;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.PromiseNotifier;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * One direction of a request, a response or a tunnel. It counts each part from when it was read until it has been written, and
 * stops reading its source while too much is waiting. Parts wait here for as long as the flow has no target.
 */
public final class Flow {
    private static final int MAX_WAITING_BYTES = 96 * 1024;

    /** What a waiting part holds besides its bytes. */
    private static final long PART_OVERHEAD = 256;

    private record Early(Object part, ChannelPromise written) {}

    private final Channel sender;
    private @Nullable Channel source;
    private @Nullable Channel target;
    private Account account;
    private @Nullable Queue<Early> early;
    private long waitingBytes;
    private long pausedBytes;
    private long movedNanos;
    private boolean paused;
    private boolean discarding;

    /** {@code any} is a channel of the same event loop. The bytes count towards the account until there is a target. */
    public Flow(Channel any, Account account, long nowNanos) {
        this.sender = any;
        this.account = account;
        this.movedNanos = nowNanos;
    }

    /** Names the channel that is paused, or null once that channel has nothing more for this flow. */
    public void from(@Nullable Channel channel) {
        pause(false);
        source = channel;
    }

    /** Writes the waiting parts and all later ones to this channel, and counts them towards its account. */
    public void to(Channel channel, Account ofChannel) {
        target = channel;
        account.hold(-waitingBytes - pausedBytes);
        account = ofChannel;
        account.hold(waitingBytes + pausedBytes);
        for (Early next; early != null && (next = early.poll()) != null; ) {
            write(channel, next.part(), next.written());
        }
    }

    /** Lets later parts wait until {@link #to} is called again. */
    public void suspend() {
        target = null;
    }

    /** The future fails if the part could not be written, or was discarded. */
    public Future<Void> send(Object part) {
        if (discarding) {
            ReferenceCountUtil.release(part);
            movedNanos = System.nanoTime();
            return sender.newFailedFuture(new ClosedChannelException());
        }
        long bytes = PART_OVERHEAD
                + (part instanceof ByteBufHolder holder
                        ? holder.content().readableBytes()
                        : part instanceof ByteBuf raw ? raw.readableBytes() : 0);
        ChannelPromise written = (target == null ? sender : target).newPromise();
        var unused = written.addListener(done -> count(-bytes));
        count(bytes);
        if (target == null) {
            early = early == null ? new ArrayDeque<>(4) : early;
            early.add(new Early(part, written));
        } else {
            write(target, part, written);
        }
        return written;
    }

    private static void write(Channel channel, Object part, ChannelPromise written) {
        var unused = written.channel() == channel
                ? channel.writeAndFlush(part, written)
                : PromiseNotifier.cascade(false, channel.writeAndFlush(part), written);
    }

    private void count(long change) {
        waitingBytes += change;
        account.hold(change);
        if (change < 0) {
            movedNanos = System.nanoTime();
        }
        if (waitingBytes > Sockets.TIGHT_BYTES && (waitingBytes > MAX_WAITING_BYTES || account.isTight())) {
            pause(!discarding);
        } else if (paused && waitingBytes <= MAX_WAITING_BYTES / 2) {
            pause(false);
        }
    }

    /** The peer of a paused HTTP/2 stream can still fill the stream's window. */
    private void pause(boolean wanted) {
        Channel channel = source;
        if (channel != null && wanted != paused) {
            paused = wanted;
            long window = wanted && channel instanceof Http2StreamChannel ? Http2CodecUtil.DEFAULT_WINDOW_SIZE : 0;
            account.hold(window - pausedBytes);
            pausedBytes = window;
            if (wanted) {
                channel.config().setAutoRead(false);
            } else {
                resume(channel);
            }
        }
    }

    /** A stream would deliver its waiting frames at once, in the middle of whatever made room for them. */
    private void resume(Channel channel) {
        if (channel instanceof Http2StreamChannel) {
            channel.eventLoop().execute(() -> channel.config().setAutoRead(!paused));
        } else {
            channel.config().setAutoRead(true);
        }
    }

    /** Drops the waiting parts and all later ones, and goes on reading the source. */
    public void discard() {
        discarding = true;
        for (Early next; early != null && (next = early.poll()) != null; ) {
            ReferenceCountUtil.release(next.part());
            next.written().tryFailure(new ClosedChannelException());
        }
        pause(false);
    }

    /** Whether any part has yet to be written. */
    public boolean isWaiting() {
        return waitingBytes > 0;
    }

    /** When the target last took a part. */
    public long movedNanos() {
        return movedNanos;
    }
}
