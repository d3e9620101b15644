package dev.sluice.server.proxy.backend;

import dev.sluice.rules.request.Address;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.transport.Account;
import dev.sluice.server.transport.LateFlush;
import dev.sluice.server.transport.wire.HeaderLines;
import dev.sluice.support.tasks.ThrottledLog;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One HTTP/1.1 connection to a backend, which serves one user at a time and waits in its {@link Pool} in between. */
public final class BackendConnection extends ChannelInboundHandlerAdapter {
    private static final ThrottledLog LOG = new ThrottledLog(BackendConnection.class);
    private static final Pattern IDLE_TIMEOUT = Pattern.compile("(?i)timeout=(\\d{1,6})");

    /**
     * The default idle timeout. It is shorter than most backends', because a request with a body is never retried if
     * the backend closes the connection first.
     */
    private static final long IDLE_MILLIS = 1_000;

    private static final long MAX_IDLE_MILLIS = 60_000;

    /** Receives the connection's events until it releases the connection. */
    public interface User {
        void onConnected();

        /** Receives a part of the response, which the user must release. */
        void onPart(HttpObject part);

        /** All that has arrived so far has been handed over. */
        void onReadComplete();

        /** The connection could not be made, or has ended. It is no longer the user's. */
        void onClosed(String cause);
    }

    private final Channel channel;
    private final Account account;
    final Backends.Target target;
    private final Pool pool;
    private final ResponseDecoder decoder = new ResponseDecoder();
    private @Nullable User user;
    private boolean reused;
    private boolean reset;
    private long idleUntilNanos;
    private @Nullable ScheduledFuture<?> idleTimer;

    BackendConnection(Channel channel, Account account, Backends.Target target, Pool pool) {
        this.channel = channel;
        this.account = account;
        this.target = target;
        this.pool = pool;
    }

    void connect(@Nullable SslHandler tls) {
        if (user == null) {
            return;
        } else if (tls != null) {
            channel.pipeline().addLast(tls);
        }
        channel.pipeline().addLast(new LateFlush(), new Encoder(), decoder, this);
        long began = account.nowNanos();
        var unused = channel.connect(target.address).addListener(connected -> {
            if (tls != null && connected.isSuccess()) {
                var unusedHandshake =
                        tls.handshakeFuture().addListener(shaken -> onConnectEnded(began, shaken.cause()));
            } else {
                onConnectEnded(began, connected.cause());
            }
        });
    }

    private void onConnectEnded(long beganNanos, @Nullable Throwable failure) {
        if (user != null && failure == null) {
            user.onConnected();
        } else if (user != null && failure != null) {
            if (!(failure instanceof ClosedChannelException)) {
                target.onUnreachable(failure, beganNanos, account.nowNanos());
            }
            fail(String.valueOf(failure.getMessage()));
        }
    }

    void lend(User next, Address client) {
        user = next;
        account.assign(client);
        account.touch(true, account.activeNanos());
        target.underWay.incrementAndGet();
    }

    private void endLoan() {
        if (user != null) {
            user = null;
            target.underWay.decrementAndGet();
        }
    }

    /** Call this before each request is written. */
    public void awaitResponse(boolean toHead) {
        decoder.await(toHead);
    }

    /**
     * Whether the backend probably never read the request. That is the case if it sent nothing, and the connection was
     * either reused or reset. A backend that stops listening resets the connections that it has not yet accepted.
     */
    public boolean mayHaveBeenStale() {
        return (reused || reset) && !decoder.hasHeard() && !account.wasCut();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        reset |= event instanceof ChannelOutputShutdownEvent;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object part) {
        // Discard parts after Sluice has cut the connection, because the decoder treats any close as the normal end of
        // a body without a length.
        if (user == null || account.wasCut()) {
            ReferenceCountUtil.release(part);
        } else {
            user.onPart((HttpObject) part);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (user != null) {
            user.onReadComplete();
        } else if (decoder.hasSurplus()) {
            LOG.warn(() -> "The backend sent more than its response, so that connection was closed");
            close();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        reset |= failure instanceof SocketException;
        Sockets.logOwnFault("A connection to the backend failed", failure);
        fail(String.valueOf(failure.getMessage()));
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        fail("the connection was closed");
    }

    private void fail(String cause) {
        User last = user;
        close();
        if (last != null) {
            last.onClosed(cause);
        }
    }

    /** Gives the connection back after a complete exchange. {@code keepAlive} is the response's header of that name. */
    public void release(@Nullable String keepAlive, long nowNanos) {
        long idleMillis = idleMillis(keepAlive);
        endLoan();
        if (decoder.hasSurplus()
                || decoder.mayHaveStrayChunks()
                || pool.isOrphaned()
                || (idleMillis == 0 && pool.isShared())) {
            close();
            return;
        }
        reused = true;
        idleUntilNanos = nowNanos + TimeUnit.MILLISECONDS.toNanos(idleMillis);
        account.touch(false, nowNanos);
        pool.put(target, this);
        if (idleTimer == null && pool.isShared()) {
            closeIfExpired();
        }
    }

    /**
     * Returns how long to keep the connection idle. If the backend advertises a timeout, this is one second less, but
     * at least half of it.
     */
    private static long idleMillis(@Nullable String keepAlive) {
        Matcher timeout = keepAlive == null ? null : IDLE_TIMEOUT.matcher(keepAlive);
        if (timeout == null || !timeout.find()) {
            return IDLE_MILLIS;
        }
        long millis = 1_000 * Long.parseLong(timeout.group(1));
        return Math.min(MAX_IDLE_MILLIS, Math.max(millis / 2, millis - 1_000));
    }

    private void closeIfExpired() {
        long left = idleUntilNanos - account.nowNanos();
        idleTimer = user == null && left > 0
                ? channel.eventLoop().schedule(this::closeIfExpired, left, TimeUnit.NANOSECONDS)
                : null;
        if (user == null && left <= 0) {
            close();
        }
    }

    /** Closes the connection without notifying the user. */
    public void close() {
        if (user == null) {
            pool.remove(target, this);
        }
        endLoan();
        if (idleTimer != null) {
            idleTimer.cancel(false);
        }
        var unused = channel.close();
    }

    /**
     * Removes the HTTP handlers, leaving the raw bytes to the tunnel's handler. Run the result to pass on the bytes
     * that have already arrived.
     */
    public Runnable leaveHttp() {
        channel.pipeline().remove(this).remove(Encoder.class);
        var unused = channel.closeFuture().addListener(closed -> endLoan());
        return () -> channel.pipeline().remove(decoder);
    }

    public Channel channel() {
        return channel;
    }

    public Account account() {
        return account;
    }

    private static final class Encoder extends HttpRequestEncoder {
        @Override
        protected void encodeHeaders(HttpHeaders headers, ByteBuf out) {
            HeaderLines.write(headers, out);
        }
    }
}
