package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.transport.PeerLimits;
import dev.sluice.server.transport.wire.HeaderLines;
import dev.sluice.server.transport.wire.LineBuffer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * A client's HTTP/1 connection. Pipelined requests are decoded one at a time, each after the previous one is answered.
 */
final class Http1Connection extends ClientSide {
    /**
     * How long a closing connection is still read. Closing with unread bytes sends a TCP reset, which could destroy the
     * response in transit.
     */
    private static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(5);

    private enum Stage {
        IDLE,
        HEAD,
        BODY,
        /** The request has been read, and the next one must wait. */
        WAITING,
        CLOSING
    }

    private final Decoder decoder = new Decoder();
    private Stage stage = Stage.HEAD;
    private long sinceNanos;
    private boolean answersHead;
    private long headBytes;
    private long bufferedBytes;

    private Http1Connection(Client client, Channel channel) {
        super(client, channel);
        this.sinceNanos = client.account().activeNanos();
    }

    static void addTo(ChannelPipeline pipeline, Client client) {
        Http1Connection connection = new Http1Connection(client, pipeline.channel());
        pipeline.addLast(connection.new Encoder(), connection.decoder, connection);
    }

    @Override
    void afterExchange(boolean reusable, long nowNanos) {
        sinceNanos = nowNanos;
        client.account().touch(false, nowNanos);
        channel.config().setAutoRead(true);
        if (!reusable) {
            stage = Stage.CLOSING;
            var unused = Sockets.endOutput(channel);
            return;
        }
        stage = Stage.IDLE;

        headBytes = 0;
        if (decoder.unread() > 0) {
            // Continue in a separate task, because the decoder may be in the middle of a call.
            channel.eventLoop().execute(this::resumeDecoding);
        }
        account();
    }

    private void resumeDecoding() {
        if (stage == Stage.IDLE && channel.isActive()) {
            requireNonNull(channel.pipeline().context(Encoder.class)).fireChannelRead(Unpooled.EMPTY_BUFFER);
        }
    }

    private void account() {
        long bytes = headBytes + decoder.buffered();
        client.account().addBytes(bytes - bufferedBytes);
        bufferedBytes = bytes;
    }

    /** Removes the HTTP handlers, leaving the raw bytes to the tunnel's handler. */
    void leaveHttp() {
        client.account().addBytes(-bufferedBytes);
        channel.pipeline().remove(this).remove(Encoder.class);
        channel.pipeline().remove(decoder);
    }

    @Override
    void breakOff() {
        requireNonNull(channel.pipeline().firstContext()).flush();
        client.account().drop();
    }

    @Override
    long idleDeadlineNanos() {
        return sinceNanos
                + (stage == Stage.CLOSING
                        ? LINGER_NANOS
                        : stage == Stage.HEAD ? PeerLimits.HEADERS_NANOS : PeerLimits.IDLE_NANOS);
    }

    /** Treats a half-close by the client as a disconnect. The client gets only what has already been written. */
    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (Sockets.endsInput(event)) {
            var unused = context.close();
        }
    }

    private final class Encoder extends HttpResponseEncoder {
        @Override
        protected void encodeHeaders(HttpHeaders headers, ByteBuf out) {
            HeaderLines.write(headers, out);
        }

        @Override
        protected boolean isContentAlwaysEmpty(HttpResponse response) {
            return answersHead || super.isContentAlwaysEmpty(response);
        }
    }

    private final class Decoder extends HttpRequestDecoder {
        private final LineBuffer line = new LineBuffer(this);
        private int headers;

        Decoder() {
            super(PeerLimits.forDecoders());
        }

        int unread() {
            return actualReadableBytes();
        }

        int buffered() {
            return internalBuffer().capacity();
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) throws Exception {
            super.channelRead(context, bytes);
            if (!context.isRemoved()) {
                account();
                if (stage == Stage.WAITING && unread() >= PeerLimits.MAX_READ_AHEAD) {
                    channel.config().setAutoRead(false);
                }
            }
        }

        /**
         * Skips the superclass, which requests another read when it has decoded no message and so would defeat a pause.
         */
        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            discardSomeReadBytes();
        }

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) throws Exception {
            if (stage == Stage.CLOSING) {
                bytes.skipBytes(bytes.readableBytes());
                return;
            } else if (stage == Stage.WAITING) {
                return;
            } else if (stage == Stage.IDLE) {
                stage = Stage.HEAD;
                sinceNanos = client.nowNanos();
                headers = 0;
            }
            int start = bytes.readerIndex();
            super.decode(context, bytes, out);
            long read = (long) bytes.readerIndex() - start;
            long lines = read
                    - (!out.isEmpty() && out.get(0) instanceof HttpContent content
                            ? content.content().readableBytes()
                            : 0);
            // Count the head twice, because it is held both in the line buffer and as parsed headers. Trailers and long
            // chunk-size lines also grow that buffer.
            headBytes = stage == Stage.HEAD ? headBytes + 2 * read : Math.max(headBytes, 2 * lines);
            for (int i = 0; i < out.size(); i++) {
                if (out.get(i) instanceof HttpRequest request) {
                    stage = Stage.BODY;
                    answersHead = request.method().equals(HttpMethod.HEAD);
                    client.account().touch(true, sinceNanos);
                }
                if (out.get(i) instanceof LastHttpContent) {
                    stage = Stage.WAITING;
                    line.shrink();
                }
            }
        }

        @Override
        protected void decodeLast(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) {
            // An unfinished request gets no answer.
        }

        @Override
        protected AsciiString splitHeaderName(byte[] line, int start, int length) {
            if (++headers > PeerLimits.MAX_HEADERS) {
                throw new TooLongHttpHeaderException("More than " + PeerLimits.MAX_HEADERS + " headers");
            }
            // The first 20 headers are covered by the memory allowance that every connection has.
            headBytes += headers > 20 ? PeerLimits.HEADER_OVERHEAD : 0;
            return super.splitHeaderName(line, start, length);
        }

        @Override
        protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
            throw new IllegalArgumentException("The request has both Content-Length and Transfer-Encoding");
        }
    }
}
