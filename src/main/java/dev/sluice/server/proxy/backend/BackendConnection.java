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

    /** A request with a body is never sent twice, so an idle connection is given up before most backends would close it. */
    private static final long IDLE_MILLIS = 1_000;

    private static final long MAX_IDLE_MILLIS = 60_000;

    /** Hears what happens on the connection, until it gives the connection back. */
    public interface User {
        void onConnected();

        /** The user must release the part. */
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
        var unused = channel.connect(target.address).addListener(connected -> {
            if (tls != null && connected.isSuccess()) {
                var unusedHandshake = tls.handshakeFuture().addListener(shaken -> onConnectEnded(shaken.cause()));
            } else {
                onConnectEnded(connected.cause());
            }
        });
    }

    private void onConnectEnded(@Nullable Throwable failure) {
        if (user != null && failure == null) {
            user.onConnected();
        } else if (user != null && failure != null) {
            if (!(failure instanceof ClosedChannelException)) {
                target.onUnreachable(failure, account.nowNanos());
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
     * Whether the connection ended without a byte in a way which suggests that the backend never read the request. Either it had
     * been idle, or it was reset, as are the connections that a backend has not yet accepted when it stops listening.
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
        // The decoder takes any close for the end of a body that has no length.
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
        if (!Sockets.isPeersFault(failure)) {
            LOG.error("A connection to the backend failed", failure);
        }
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

    /** A backend that names its own timeout gets a margin of a second, or of half of a timeout of one second. */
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

    /** The user hears nothing more. */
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

    /** Leaves the connection to the handler that has been added for its raw bytes. Run the result to pass on those that have come already. */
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
