package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.transport.Http2Frames;
import dev.sluice.server.transport.PeerLimits;
import dev.sluice.support.tasks.ThrottledLog;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2FrameStreamException;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2PingFrame;
import io.netty.handler.codec.http2.Http2ResetFrame;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2SettingsFrame;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.codec.http2.HttpConversionUtil;
import io.netty.util.ReferenceCountUtil;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Bounds a client's HTTP/2 connection, and turns each of its streams into a channel of HTTP/1 objects. */
final class Http2Connection extends ChannelInboundHandlerAdapter {
    private static final ThrottledLog LOG = new ThrottledLog(Http2Connection.class);

    /** The objects of an open stream and its exchange. */
    private static final int STREAM_BYTES = 6 * 1024;

    private static final int MAX_RESETS = 400;
    private static final int RESETS_SECONDS = 10;

    private final Client client;
    private final Http2Frames frames = new Http2Frames(0);
    private long unfinishedSinceNanos;
    private int streams;
    private @Nullable ScheduledFuture<?> timer;

    private Http2Connection(Client client) {
        this.client = client;
        this.unfinishedSinceNanos = client.account().activeNanos();
    }

    static void addTo(ChannelPipeline pipeline, Client client) {
        Http2Connection connection = new Http2Connection(client);
        Http2FrameCodec codec = Http2FrameCodecBuilder.forServer()
                .initialSettings(new Http2Settings()
                        .maxConcurrentStreams(PeerLimits.MAX_STREAMS)
                        .maxHeaderListSize(PeerLimits.MAX_HEADER_BYTES))
                // A balancer resets a stream whenever one of its many clients hangs up.
                .decoderEnforceMaxRstFramesPerWindow(client.trusted() ? 0 : MAX_RESETS, RESETS_SECONDS)
                .gracefulShutdownTimeoutMillis(0)
                .build();
        // Netty would apply the advertised cap only once the peer has acknowledged it.
        codec.connection().remote().maxActiveStreams(PeerLimits.MAX_STREAMS);
        pipeline.addLast(
                connection,
                codec,
                new Http2MultiplexHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel stream) {
                        stream.pipeline()
                                .addLast(new Http2StreamFrameToHttpObjectCodec(true), connection.new Stream(stream));
                    }
                }),
                connection.new Rest());
        // Each stream has its own window. The connection's is opened wide, so that a paused stream holds up no other.
        var unused = pipeline.writeAndFlush(
                new DefaultHttp2WindowUpdateFrame(PeerLimits.MAX_STREAMS * 2 * Http2CodecUtil.DEFAULT_WINDOW_SIZE));
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        timer = context.executor().scheduleWithFixedDelay(() -> enforceDeadlines(context), 5, 5, TimeUnit.SECONDS);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        requireNonNull(timer).cancel(false);
    }

    private void enforceDeadlines(ChannelHandlerContext context) {
        long now = System.nanoTime();
        if (frames.awaitsHeaders() && now - unfinishedSinceNanos >= PeerLimits.HEADERS_NANOS) {
            client.account().drop();
        } else if (streams == 0 && now - client.account().activeNanos() >= PeerLimits.IDLE_NANOS) {
            // The codec says GOAWAY first, which tells the peer that a request which it has just sent may be sent
            // again.
            var unused = context.channel().close();
            var unusedDrop = context.executor().schedule(client.account()::drop, 1, TimeUnit.SECONDS);
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        long before = frames.unfinishedBytes();
        if (frames.scan((ByteBuf) bytes)) {
            unfinishedSinceNanos = System.nanoTime();
        }
        client.account().hold(2 * (frames.unfinishedBytes() - before));
        context.fireChannelRead(bytes);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (Sockets.endsInput(event)) {
            client.account().drop();
        } else {
            context.fireUserEventTriggered(event);
        }
    }

    /** Gets what concerns the connection as a whole. The codec has already told the peer of a breach of the protocol. */
    private final class Rest extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object frame) {
            ReferenceCountUtil.release(frame);
            if (context.channel().bytesBeforeWritable() > PeerLimits.MAX_BODY_HELD
                    && (frame instanceof Http2PingFrame || frame instanceof Http2SettingsFrame)) {
                // Each of these is answered, and the peer is not reading its answers.
                client.account().drop();
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            if (!Sockets.isPeersFault(failure)) {
                LOG.error("An HTTP/2 connection failed", failure);
            }
            if (Http2CodecUtil.getEmbeddedHttp2Exception(failure) == null
                    && !(failure instanceof Http2FrameStreamException)) {
                client.account().drop();
            }
        }
    }

    private final class Stream extends ClientSide {
        private final long openedNanos = System.nanoTime();
        private long heldBytes = STREAM_BYTES;

        Stream(Channel stream) {
            super(Http2Connection.this.client, stream);
            streams++;
            client.account().touch(true, openedNanos);
            client.account().hold(heldBytes);
            var unused = stream.closeFuture().addListener(closed -> {
                client.account().hold(-heldBytes);
                client.account().touch(--streams > 0, System.nanoTime());
            });
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object part) {
            if (part instanceof HttpRequest request) {
                HttpHeaders headers = request.headers();
                for (HttpConversionUtil.ExtensionHeaderNames added : HttpConversionUtil.ExtensionHeaderNames.values()) {
                    headers.remove(added.text());
                }
                long bytes = 0;
                for (Iterator<Map.Entry<CharSequence, CharSequence>> all = headers.iteratorCharSequence();
                        all.hasNext(); ) {
                    Map.Entry<CharSequence, CharSequence> header = all.next();
                    bytes += PeerLimits.HEADER_OVERHEAD
                            + header.getKey().length()
                            + header.getValue().length();
                }
                heldBytes += bytes;
                client.account().hold(bytes);
                // One read can carry hundreds of streams, and the connection may have been dropped for an earlier one.
                if (headers.size() > PeerLimits.MAX_HEADERS || client.account().isDropped()) {
                    ReferenceCountUtil.release(part);
                    breakOff();
                    return;
                }
            }
            super.channelRead(context, part);
        }

        @Override
        void afterExchange(boolean reusable, long nowNanos) {
            if (!reusable) {
                var unused = channel.writeAndFlush(new DefaultHttp2ResetFrame(Http2Error.NO_ERROR));
            }
        }

        @Override
        void breakOff() {
            var unused = channel.close();
        }

        @Override
        long idleDeadlineNanos() {
            return openedNanos + PeerLimits.HEADERS_NANOS;
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof Http2ResetFrame) {
                breakOff();
            }
            ReferenceCountUtil.release(event);
        }

        /** The adapter throws this for a request that has no form in HTTP/1. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            super.exceptionCaught(
                    context, failure instanceof IllegalArgumentException ? new DecoderException(failure) : failure);
        }
    }
}
