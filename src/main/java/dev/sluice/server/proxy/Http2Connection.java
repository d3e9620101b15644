package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.proxy.io.Flow;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.transport.CutOff;
import dev.sluice.server.transport.Http2Frames;
import dev.sluice.server.transport.PeerLimits;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2FrameStream;
import io.netty.handler.codec.http2.Http2FrameStreamException;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2ResetFrame;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.codec.http2.Http2WindowUpdateFrame;
import io.netty.handler.codec.http2.HttpConversionUtil;
import io.netty.util.ReferenceCountUtil;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Enforces the limits on a client's HTTP/2 connection, and turns each stream into a channel of HTTP/1 objects. */
final class Http2Connection extends ChannelInboundHandlerAdapter {
    /** The estimated memory of an open stream and its exchange. */
    private static final int STREAM_BYTES = 6 * 1024;

    private final Client client;
    private final Http2Frames frames = new Http2Frames(0);
    private long unfinishedSinceNanos;
    private final Map<Http2FrameStream, Stream> streams = new HashMap<>();
    private long unreadAnswerBytes;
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
                // Do not limit a trusted balancer's resets, since it sends one whenever a client disconnects.
                .decoderEnforceMaxRstFramesPerWindow(
                        client.peer().trusted() ? 0 : PeerLimits.MAX_RESETS, PeerLimits.RESETS_SECONDS)
                .gracefulShutdownTimeoutMillis(0)
                .build();
        // Netty would apply the advertised cap only once the peer has acknowledged it.
        codec.connection().remote().maxActiveStreams(PeerLimits.MAX_STREAMS);
        pipeline.addLast(
                connection,
                codec,
                connection.new Queued(),
                new Http2MultiplexHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel stream) {
                        stream.pipeline()
                                .addLast(new Http2StreamFrameToHttpObjectCodec(true), connection.new Stream(stream));
                    }
                }),
                connection.new Rest());
        // Each stream has its own flow-control window. Make the connection's window large enough that a paused stream
        // cannot block the others.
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
        long now = client.nowNanos();
        if (frames.awaitsHeaders() && now - unfinishedSinceNanos >= PeerLimits.HEADERS_NANOS) {
            client.account().cutOffFor(CutOff.TOO_SLOW);
        } else if (streams.isEmpty() && now - client.account().activeNanos() >= PeerLimits.IDLE_NANOS) {
            // On close the codec first sends GOAWAY, which tells the peer that it may safely retry a request that it
            // has just sent.
            var unused = context.channel().close();
            var unusedDrop = context.executor().schedule(client.account()::drop, 1, TimeUnit.SECONDS);
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        long before = frames.unfinishedBytes();
        if (frames.scan((ByteBuf) bytes)) {
            unfinishedSinceNanos = client.nowNanos();
        }
        client.account().addBytes(2 * (frames.unfinishedBytes() - before));
        context.fireChannelRead(bytes);
    }

    /**
     * Closes every stream at once. Netty would close a paused stream only after its queued frames were read, so its
     * request would keep waiting.
     */
    @Override
    public void channelInactive(ChannelHandlerContext context) {
        List.copyOf(streams.values()).forEach(Stream::breakOff);
        context.fireChannelInactive();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (Sockets.endsInput(event)) {
            client.account().drop();
        } else {
            context.fireUserEventTriggered(event);
        }
    }

    /**
     * Accounts for the memory of frames queued on paused streams, and of PING and SETTINGS acknowledgements that the
     * peer has not read.
     */
    private final class Queued extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object frame) {
            Stream stream = frame instanceof Http2DataFrame data ? streams.get(data.stream()) : null;
            if (frame instanceof Http2DataFrame data
                    && stream != null
                    && !stream.channel.config().isAutoRead()) {
                long bytes = Flow.PART_OVERHEAD + data.content().readableBytes();
                stream.queuedBytes += bytes;
                client.account().addBytes(bytes);
                if (Flow.pinsMore(data.content())) {
                    frame = data.replace(data.content().copy()).stream(data.stream());
                    data.release();
                }
            } else if (!context.channel().isWritable()
                    && !(frame instanceof Http2DataFrame || frame instanceof Http2WindowUpdateFrame)) {
                unreadAnswerBytes += Flow.PART_OVERHEAD;
                client.account().addBytes(Flow.PART_OVERHEAD);
            }
            context.fireChannelRead(frame);
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            client.account().addBytes(-unreadAnswerBytes);
            unreadAnswerBytes = 0;
            context.fireChannelWritabilityChanged();
        }
    }

    /** Handles connection-level frames and errors. The codec has already reported any protocol error to the peer. */
    private final class Rest extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object frame) {
            ReferenceCountUtil.release(frame);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            Sockets.logOwnFault("An HTTP/2 connection failed", failure);
            if (Http2CodecUtil.getEmbeddedHttp2Exception(failure) == null
                    && !(failure instanceof Http2FrameStreamException)) {
                client.account().drop();
            }
        }
    }

    private final class Stream extends ClientSide {
        private final long openedNanos = client.nowNanos();
        private long bufferedBytes = STREAM_BYTES;

        /** What the peer has sent while the stream was paused. */
        private long queuedBytes;

        Stream(Channel stream) {
            super(Http2Connection.this.client, stream);
            Http2FrameStream id = ((Http2StreamChannel) stream).stream();
            streams.put(id, this);
            client.account().touch(true, openedNanos);
            client.account().addBytes(bufferedBytes);
            var unused = stream.closeFuture().addListener(closed -> {
                streams.remove(id);
                client.account().addBytes(-bufferedBytes - queuedBytes);
                bufferedBytes = 0;
                queuedBytes = 0;
                client.account().touch(!streams.isEmpty(), client.nowNanos());
            });
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object part) {
            if (part instanceof HttpRequest request) {
                HttpHeaders headers = request.headers();
                for (HttpConversionUtil.ExtensionHeaderNames added : HttpConversionUtil.ExtensionHeaderNames.values()) {
                    headers.remove(added.text());
                }
                // HTTP/1 allows trailers only with chunked encoding.
                if (headers.contains(HttpHeaderNames.TRAILER) && !(request instanceof FullHttpRequest)) {
                    HttpUtil.setTransferEncodingChunked(request, true);
                }
                long bytes = PeerLimits.bytesOf(headers.iteratorCharSequence());
                bufferedBytes += bytes;
                client.account().addBytes(bytes);
                // One read can carry hundreds of streams, and the connection may have been dropped for an earlier one.
                if (headers.size() > PeerLimits.MAX_HEADERS || client.account().isDropped()) {
                    ReferenceCountUtil.release(part);
                    breakOff();
                    return;
                }
            }
            if (part instanceof HttpContent content && queuedBytes > 0) {
                long taken = Math.min(
                        queuedBytes, Flow.PART_OVERHEAD + content.content().readableBytes());
                queuedBytes -= taken;
                client.account().addBytes(-taken);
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

        /**
         * Blames the peer for an {@code IllegalArgumentException}, which Netty throws for a request that cannot be
         * converted to HTTP/1.
         */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            super.exceptionCaught(
                    context, failure instanceof IllegalArgumentException ? new DecoderException(failure) : failure);
        }
    }
}
