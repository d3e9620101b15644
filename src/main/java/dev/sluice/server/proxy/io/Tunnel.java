package dev.sluice.server.proxy.io;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.transport.Account;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import java.util.Objects;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Joins two sockets. Each direction is half-closed separately after its last byte has been forwarded, and the tunnel
 * closes when both have ended.
 */
public final class Tunnel {
    /** How long a tunnel, or a response that has begun, stays open without traffic. */
    public static final long IDLE_NANOS = TimeUnit.HOURS.toNanos(1);

    /** One socket, and the flow of what it sends. */
    private final class End extends ChannelInboundHandlerAdapter {
        final Channel channel;
        final Account account;
        final Flow sent;
        boolean hasSent;
        boolean inputEnded;
        boolean passedOn;

        End(Channel channel, Account account) {
            this.channel = channel;
            this.account = account;
            this.sent = new Flow(channel, account, account.nowNanos());
            sent.from(channel);
            account.touch(true, account.nowNanos());
            channel.config().setAutoRead(true).setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            hasSent = true;
            var unused = sent.send(bytes).addListener(written -> {
                if (!written.isSuccess()) {
                    onPassedOn(this);
                }
            });
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (Sockets.endsInput(event)) {
                onInputEnded(this);
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            onInputEnded(this);
            if (backend != null) {
                onPassedOn(this == client ? backend : client);
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            Sockets.logOwnFault("A tunnel failed", failure);
            account.drop();
        }
    }

    private final End client;
    private @Nullable End backend;
    private @Nullable ScheduledFuture<?> timer;
    private Runnable onEnd;
    private boolean ended;

    /**
     * Buffers what the client sends until {@link #join}. {@code onHangUp} runs if the client disconnects before that.
     */
    public Tunnel(Channel channel, Account account, Runnable onHangUp) {
        this.client = new End(channel, account);
        this.onEnd = onHangUp;
        channel.pipeline().addLast(client);
    }

    /** Connects the backend's socket. From now on, {@code whenOver} runs in place of {@code onHangUp}. */
    public void join(Channel channel, Account account, Runnable whenOver) {
        End other = new End(channel, account);
        backend = other;
        onEnd = whenOver;
        if (timer != null) {
            timer.cancel(false);
        }
        channel.pipeline().addLast(other);
        other.sent.to(client.channel, client.account);
        client.sent.to(channel, account);
        closeIfIdle();
        if (client.inputEnded) {
            passEndOn(client, other);
        }
    }

    private void onInputEnded(End end) {
        End other = end == client ? backend : client;
        boolean first = !end.inputEnded;
        end.inputEnded = true;
        if (other == null && !end.channel.isActive()) {
            close();
        } else if (other == null && first && !end.hasSent) {
            // This looks like a disconnect, but allow a second in case the client awaits a server that speaks first.
            timer = end.channel.eventLoop().schedule(this::close, 1, TimeUnit.SECONDS);
        } else if (other != null && first) {
            passEndOn(end, other);
        }
    }

    private void passEndOn(End from, End to) {
        var unused = Sockets.endOutput(to.channel).addListener(done -> onPassedOn(from));
    }

    /** Called when everything that this end sent has been forwarded, or the rest can no longer be. */
    private void onPassedOn(End end) {
        end.passedOn = true;
        end.sent.discard();
        if (backend != null && client.passedOn && backend.passedOn) {
            close();
        }
    }

    private void closeIfIdle() {
        long now = client.account.nowNanos();
        long idle = Math.min(
                now - client.sent.movedNanos(),
                now - requireNonNull(backend).sent.movedNanos());
        if (idle >= IDLE_NANOS) {
            close();
        } else {
            timer = client.channel.eventLoop().schedule(this::closeIfIdle, IDLE_NANOS - idle, TimeUnit.NANOSECONDS);
        }
    }

    public boolean hasEnded() {
        return ended;
    }

    public void close() {
        if (ended) {
            return;
        }
        ended = true;
        if (timer != null) {
            timer.cancel(false);
        }
        Stream.of(client, backend).filter(Objects::nonNull).forEach(end -> {
            end.sent.discard();
            end.account.drop();
        });
        onEnd.run();
    }
}
