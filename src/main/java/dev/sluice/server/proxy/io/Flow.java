package dev.sluice.server.proxy.io;

import dev.sluice.server.transport.Account;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufHolder;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.PromiseNotifier;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One direction of a request, a response or a tunnel. It accounts for each part's memory from when it is read until it
 * is written, and applies backpressure by pausing its source while too much is waiting. Parts are queued here while the
 * flow has no target.
 */
public final class Flow {
    private static final int MAX_WAITING_BYTES = 96 * 1024;

    /** The memory that a waiting part takes in addition to its content. */
    public static final long PART_OVERHEAD = 256;

    private record Early(Object part, ChannelPromise written) {}

    private final Channel promises;
    private @Nullable Channel source;
    private @Nullable Channel target;
    private Account account;
    private @Nullable Queue<Early> early;
    private List<BodyRoom.Claim> claims = List.of();
    private long waitingBytes;

    /** The part of the waiting bytes that no claim covers, and that therefore counts towards the account. */
    private long accountedBytes;

    private long movedNanos;
    private boolean paused;
    private boolean gathering;
    private boolean discarding;

    /**
     * Creates a flow. The channel is used only to create Netty promises on the flow's event loop. Buffered bytes count
     * towards the account until there is a target.
     */
    public Flow(Channel channel, Account account, long nowNanos) {
        this.promises = channel;
        this.account = account;
        this.movedNanos = nowNanos;
    }

    /** Sets the source channel, which backpressure pauses. Pass null once it has nothing more for this flow. */
    public void from(@Nullable Channel channel) {
        pause(false);
        source = channel;
    }

    /** Writes the waiting parts and all later ones to this channel, and counts them towards its account. */
    public void to(Channel channel, Account ofChannel) {
        target = channel;
        account.addBytes(-accountedBytes);
        account = ofChannel;
        account.addBytes(accountedBytes);
        claims.forEach(BodyRoom.Claim::keep);
        for (Early next; early != null && (next = early.poll()) != null; ) {
            write(channel, next.part(), next.written());
        }
    }

    /** Lets the claim cover the waiting bytes. The flow closes it once they have been written or discarded. */
    public void cover(BodyRoom.Claim claim) {
        claims = Stream.concat(claims.stream(), Stream.of(claim)).toList();
        if (discarding) {
            closeClaims();
        }
    }

    private void closeClaims() {
        claims.forEach(BodyRoom.Claim::close);
        claims = List.of();
    }

    /** The bytes that the granted claims cover. */
    public long coveredBytes() {
        return claims.isEmpty()
                ? 0
                : claims.stream().mapToLong(BodyRoom.Claim::bytes).sum();
    }

    public boolean isPaused() {
        return paused;
    }

    /** Turns backpressure off while set, so the caller must limit how much is buffered. */
    public void setGathering(boolean wanted) {
        gathering = wanted;
        count(0);
    }

    /** The content of the parts that wait for a target. It is not copied, and the caller must release it. */
    public ByteBuf gathered() {
        return Unpooled.wrappedBuffer(Stream.ofNullable(early)
                .flatMap(Queue::stream)
                .map(waiting -> ((HttpContent) waiting.part()).content().retainedDuplicate())
                .toArray(ByteBuf[]::new));
    }

    /** Queues later parts until {@link #to} is called again. */
    public void suspend() {
        target = null;
    }

    /** The future fails if the part could not be written, or was discarded. */
    public Future<Void> send(Object part) {
        if (discarding) {
            ReferenceCountUtil.release(part);
            movedNanos = account.nowNanos();
            return promises.newFailedFuture(new ClosedChannelException());
        }
        if (part instanceof HttpContent content
                && (target == null || waitingBytes > Sockets.TIGHT_BYTES)
                && pinsMore(content.content())) {
            part = content.replace(content.content().copy());
            content.release();
        }
        long bytes = PART_OVERHEAD
                + (part instanceof ByteBufHolder holder
                        ? holder.content().readableBytes()
                        : part instanceof ByteBuf raw ? raw.readableBytes() : 0);
        ChannelPromise written = (target == null ? promises : target).newPromise();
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

    /** Whether the bytes are a small slice of a much larger buffer, which they would keep alive while they wait. */
    public static boolean pinsMore(ByteBuf bytes) {
        return bytes.unwrap() != null && bytes.unwrap().capacity() > 4L * bytes.readableBytes();
    }

    private static void write(Channel channel, Object part, ChannelPromise written) {
        var unused = written.channel() == channel
                ? channel.writeAndFlush(part, written)
                : PromiseNotifier.cascade(false, channel.writeAndFlush(part), written);
    }

    private void count(long change) {
        waitingBytes += change;
        if (target != null && waitingBytes == 0 && !claims.isEmpty()) {
            closeClaims();
        }
        long uncovered = Math.max(0, waitingBytes - coveredBytes());
        account.addBytes(uncovered - accountedBytes);
        accountedBytes = uncovered;
        if (change < 0) {
            movedNanos = account.nowNanos();
        }
        if (gathering) {
            pause(false);
        } else if (waitingBytes > Sockets.TIGHT_BYTES && (waitingBytes > MAX_WAITING_BYTES || account.isTight())) {
            pause(!discarding);
        } else if (paused && waitingBytes <= MAX_WAITING_BYTES / 2) {
            pause(false);
        }
    }

    private void pause(boolean wanted) {
        Channel channel = source;
        if (channel == null || wanted == paused) {
            return;
        }
        paused = wanted;
        if (!wanted && channel instanceof Http2StreamChannel) {
            // A stream is resumed in a separate task, because it would deliver its queued frames reentrantly.
            channel.eventLoop().execute(() -> channel.config().setAutoRead(!paused));
        } else {
            channel.config().setAutoRead(!wanted);
        }
    }

    /** Drops the waiting parts and all later ones, and goes on reading the source. */
    public void discard() {
        discarding = true;
        dropWaiting();
        closeClaims();
        pause(false);
    }

    /** Puts this part in place of all those that wait for a target. */
    public void replaceWaiting(Object part) {
        dropWaiting();
        var unused = send(part);
    }

    private void dropWaiting() {
        for (Early next; early != null && (next = early.poll()) != null; ) {
            ReferenceCountUtil.release(next.part());
            next.written().tryFailure(new ClosedChannelException());
        }
    }

    /** Whether any part has yet to be written. */
    public boolean isWaiting() {
        return waitingBytes > 0;
    }

    /** Returns when a part was last written or discarded. */
    public long movedNanos() {
        return movedNanos;
    }
}
