package dev.sluice.server.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.transport.direct.DirectCall;
import dev.sluice.server.transport.direct.DirectHttp2;
import dev.sluice.server.transport.route.DirectRoutes;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2ConnectionAdapter;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameListener;
import io.netty.handler.codec.http2.Http2FrameListenerDecorator;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2Stream;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Bounds the streams of an HTTP/2 connection, and keeps the failure of one stream from closing the others. */
final class Http2Bounds extends ChannelInboundHandlerAdapter implements Protocol {
    /** The request objects of Netty, Vert.x and the route, for a stream that is open. */
    private static final int STREAM_OVERHEAD = 10 * 1024;

    /** An open stream's memory, and since when it has waited for the peer to send the body or read the response. */
    private static final class OpenStream {
        long headBytes;
        long bodyBytes;
        long sinceNanos;

        /** Null if Vert.x serves the stream. */
        @Nullable
        DirectCall call;
    }

    private final Http2ConnectionHandler codec;
    private final ConnectionBounds bounds;
    private final Http2Frames frames;
    private final DirectHttp2 direct;
    private final Map<Http2Stream, OpenStream> streams = new HashMap<>();
    private @Nullable ChannelHandlerContext context;
    private long streamBytes;
    private long unfinishedSinceNanos;
    private int resets;
    private long resetsSinceNanos;

    /** {@code bytesSeen} is how many bytes of the connection preface have already been read. */
    Http2Bounds(ChannelHandlerContext ofCodec, ConnectionBounds bounds, int bytesSeen, DirectRoutes routes) {
        this.codec = (Http2ConnectionHandler) ofCodec.handler();
        this.direct = new DirectHttp2(routes, codec, ofCodec, bounds.account.peer());
        this.bounds = bounds;
        this.frames = new Http2Frames(bytesSeen);
        this.unfinishedSinceNanos = bounds.account.activeNanos();
        // Netty would apply the advertised cap only once the peer has acknowledged it.
        codec.connection().remote().maxActiveStreams(PeerLimits.MAX_STREAMS);
        codec.decoder().frameListener(new Listener(codec.decoder().frameListener()));
        codec.connection().addListener(new Http2ConnectionAdapter() {
            @Override
            public void onStreamClosed(Http2Stream stream) {
                OpenStream open = streams.remove(stream);
                if (open != null) {
                    bounds.account.touch(!streams.isEmpty(), bounds.account.nowNanos());
                    addBytes(-open.headBytes - open.bodyBytes);
                    if (open.call != null) {
                        open.call.hangUp();
                    }
                }
            }
        });
    }

    @Override
    public void handlerAdded(ChannelHandlerContext added) {
        context = added;
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object bytes) {
        if (frames.scan((ByteBuf) bytes)) {
            unfinishedSinceNanos = bounds.account.nowNanos();
        }
        ctx.fireChannelRead(bytes);
        addBytes(0);
        if (!ctx.channel().isWritable()) {
            bounds.pauseReading();
        }
    }

    @Override
    public void onWritable() {
        bounds.resumeReading();
    }

    private void addBytes(long change) {
        streamBytes += change;
        bounds.setInputBytes(streamBytes + 2 * frames.unfinishedBytes());
    }

    /**
     * Ignores failed writes to a stream that is gone, since nobody wants that response. Vert.x would close the whole
     * connection, even if the peer has only reset one stream, as Envoy does whenever its client disconnects.
     */
    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable failure) {
        boolean streamIsGone = failure instanceof Http2Exception.StreamException
                || String.valueOf(failure.getMessage()).startsWith("Stream no longer exists");
        if (!streamIsGone) {
            ctx.fireExceptionCaught(failure);
        }
    }

    @Override
    public long enforceDeadlines(long nowNanos) {
        ChannelHandlerContext ctx = requireNonNull(context);
        long next = nowNanos + PeerLimits.IDLE_NANOS;
        for (Map.Entry<Http2Stream, OpenStream> entry : new HashMap<>(streams).entrySet()) {
            Http2Stream stream = entry.getKey();
            long deadline = entry.getValue().sinceNanos + PeerLimits.BODY_NANOS;
            if (!stream.isHeadersSent() && !stream.state().remoteSideOpen()) {
                // The stream is waiting for Sluice and not for the peer, so restart its timeout.
                entry.getValue().sinceNanos = nowNanos;
            } else if (nowNanos - deadline < 0) {
                next = Math.min(next, deadline);
            } else if (ctx.channel().isWritable()) {
                var unused = codec.resetStream(ctx, stream.id(), Http2Error.CANCEL.code(), ctx.newPromise());
                ctx.flush();
            } else {
                bounds.account.drop();
            }
        }
        if (frames.awaitsHeaders()) {
            next = Math.min(next, bounds.closeAt(unfinishedSinceNanos + PeerLimits.HEADERS_NANOS, nowNanos));
        }
        long idleDeadline = bounds.account.activeNanos() + PeerLimits.IDLE_NANOS;
        if (streams.isEmpty() && nowNanos - idleDeadline >= 0) {
            // GOAWAY tells the peer that a request which it has just sent may be sent again.
            var unused = codec.goAway(
                    ctx,
                    codec.connection().remote().lastStreamCreated(),
                    0,
                    ctx.alloc().buffer(0),
                    ctx.newPromise());
            var unusedClose = ctx.close();
        }
        return streams.isEmpty() ? Math.min(next, idleDeadline) : next;
    }

    private final class Listener extends Http2FrameListenerDecorator {
        Listener(Http2FrameListener vertx) {
            super(vertx);
        }

        /** Wraps the new listener that Vert.x installs when the first SETTINGS frame arrives. */
        @Override
        public void onSettingsRead(ChannelHandlerContext ctx, Http2Settings settings) throws Http2Exception {
            Http2FrameListener before = codec.decoder().frameListener();
            super.onSettingsRead(ctx, settings);
            if (codec.decoder().frameListener() != before) {
                codec.decoder().frameListener(new Listener(codec.decoder().frameListener()));
            }
        }

        @Override
        public void onHeadersRead(
                ChannelHandlerContext ctx,
                int id,
                Http2Headers headers,
                int dependency,
                short weight,
                boolean exclusive,
                int padding,
                boolean last)
                throws Http2Exception {
            if (headers.size() > PeerLimits.MAX_HEADERS) {
                throw Http2Exception.streamError(id, Http2Error.ENHANCE_YOUR_CALM, "Too many headers");
            }
            if (!ctx.channel().isActive()) {
                // One read can carry hundreds of streams, and the connection was dropped for an earlier one.
                codec.connection().stream(id).close();
                return;
            }
            long bytes = STREAM_OVERHEAD + PeerLimits.bytesOf(headers.iterator());
            OpenStream open = streams.computeIfAbsent(codec.connection().stream(id), stream -> new OpenStream());
            open.sinceNanos = bounds.account.nowNanos();
            bounds.account.touch(true, open.sinceNanos);
            if (open.headBytes == 0) {
                open.call = direct.accept(ctx, id, headers, last);
            }
            open.headBytes += bytes;
            streamBytes += bytes;
            if (open.call == null) {
                super.onHeadersRead(ctx, id, headers, dependency, weight, exclusive, padding, last);
            } else {
                open.call.receive(Unpooled.EMPTY_BUFFER, last);
            }
            addBytes(0);
        }

        @Override
        public void onRstStreamRead(ChannelHandlerContext ctx, int id, long errorCode) throws Http2Exception {
            long now = bounds.account.nowNanos();
            if (resets == 0 || now - resetsSinceNanos >= TimeUnit.SECONDS.toNanos(PeerLimits.RESETS_SECONDS)) {
                resets = 0;
                resetsSinceNanos = now;
            }
            if (++resets > PeerLimits.MAX_RESETS && !bounds.isTrusted()) {
                bounds.account.drop();
            }
            super.onRstStreamRead(ctx, id, errorCode);
        }

        @Override
        public int onDataRead(ChannelHandlerContext ctx, int id, ByteBuf data, int padding, boolean last)
                throws Http2Exception {
            OpenStream open = streams.get(codec.connection().stream(id));
            if (open != null) {
                // Each frame becomes a buffer of its own, however few bytes it has.
                long bytes = Math.min(
                        data.readableBytes() + PeerLimits.HEADER_OVERHEAD, PeerLimits.MAX_BODY_HELD - open.bodyBytes);
                open.bodyBytes += bytes;
                addBytes(bytes);
            }
            if (open != null && open.call != null) {
                open.call.receive(data, last);
                return data.readableBytes() + padding;
            }
            return super.onDataRead(ctx, id, data, padding, last);
        }
    }
}
