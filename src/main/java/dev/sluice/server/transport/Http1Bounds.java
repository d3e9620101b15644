package dev.sluice.server.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.transport.direct.DirectHttp1;
import dev.sluice.server.transport.wire.HeaderChecks;
import dev.sluice.server.transport.wire.LineBuffer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.util.AsciiString;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.impl.VertxHttpRequestDecoder;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Vert.x's HTTP/1 decoder, with memory and time limits. It decodes a request only once the previous one is answered and
 * the peer is reading its responses, so a connection holds one request at a time however many are pipelined.
 */
final class Http1Bounds extends VertxHttpRequestDecoder implements Protocol, DirectHttp1.Decoder {

    private enum Stage {
        NOTHING,
        HEAD,
        BODY
    }

    private final ConnectionBounds bounds;
    private final LineBuffer line = new LineBuffer(this);

    private @Nullable ChannelHandlerContext context;
    private Stage stage = Stage.HEAD;
    private long deadlineNanos;
    private int headers;
    private long headBytes;
    private long bodyBytes;
    private boolean unanswered;
    private boolean decoding;

    /** When the bytes that are being decoded arrived. Reading the clock once for them all saves a request 1% of its cost. */
    private long readNanos;

    Http1Bounds(HttpServerOptions options, ConnectionBounds bounds) {
        super(options);
        this.bounds = bounds;
        this.deadlineNanos = bounds.account.activeNanos() + PeerLimits.HEADERS_NANOS;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext added) {
        context = added;
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object bytes) throws Exception {
        decoding = true;
        readNanos = bounds.account.nowNanos();
        try {
            super.channelRead(ctx, bytes);
        } finally {
            decoding = false;
        }
        if (mustWait() && actualReadableBytes() >= PeerLimits.MAX_READ_AHEAD) {
            bounds.pauseReading();
        } else {
            bounds.resumeReading();
        }
        reportMemory(ctx);
    }

    /** Closes the connection on an I/O error, because Vert.x has no handler for that before the first request. */
    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable failure) {
        if (failure instanceof IOException) {
            var unused = ctx.close();
        } else {
            ctx.fireExceptionCaught(failure);
        }
    }

    private boolean mustWait() {
        return stage == Stage.NOTHING
                && (unanswered || !requireNonNull(context).channel().isWritable());
    }

    @Override
    protected void decode(ChannelHandlerContext ctx, ByteBuf bytes, List<Object> out) throws Exception {
        if (mustWait()) {
            return;
        } else if (stage == Stage.NOTHING) {
            stage = Stage.HEAD;
            deadlineNanos = readNanos + PeerLimits.HEADERS_NANOS;
        }
        int start = bytes.readerIndex();
        super.decode(ctx, bytes, out);
        headBytes += stage == Stage.HEAD ? bytes.readerIndex() - start : 0;
        for (int i = 0; i < out.size(); i++) {
            onDecoded(out.get(i));
        }
    }

    @Override
    protected HttpMessage createMessage(String[] words) {
        return new DefaultHttpRequest(
                HttpVersion.valueOf(words[2]), HttpMethod.valueOf(words[0]), words[1], HeaderChecks.forVertx());
    }

    private void onDecoded(Object part) {
        line.shrink();
        if (part instanceof HttpRequest request) {
            stage = Stage.BODY;
            unanswered = true;
            bounds.account.touch(true, readNanos);
            deadlineNanos = readNanos + PeerLimits.BODY_NANOS;
            // Gateways forward their client's Upgrade header. Vert.x would act on h2c, giving that client a tunnel from
            // the gateway's trusted address. Vert.x's only setting against this also disables cleartext HTTP/2, which
            // gRPC needs.
            request.headers().remove(HttpHeaderNames.UPGRADE);
        }
        if (part instanceof HttpContent content) {

            bodyBytes = Math.min(bodyBytes + content.content().readableBytes(), PeerLimits.MAX_BODY_HELD);
        }
        if (part instanceof LastHttpContent) {
            stage = Stage.NOTHING;
            endExchangeIfOver();
        }
    }

    @Override
    protected AsciiString splitHeaderName(byte[] line, int start, int length) {
        if (++headers > PeerLimits.MAX_HEADERS) {
            throw new TooLongHttpHeaderException("More than " + PeerLimits.MAX_HEADERS + " headers");
        }
        return super.splitHeaderName(line, start, length);
    }

    private void endExchangeIfOver() {
        if (stage == Stage.NOTHING && !unanswered) {
            headers = 0;
            headBytes = 0;
            bodyBytes = 0;
            bounds.account.touch(false, decoding ? readNanos : bounds.account.nowNanos());
            deadlineNanos = bounds.account.activeNanos() + PeerLimits.IDLE_NANOS;
        }
    }

    /** A head that is still being read is held twice: in the line buffer, and as the headers parsed so far. */
    private void reportMemory(ChannelHandlerContext ctx) {
        if (!ctx.isRemoved()) {
            long head = (stage == Stage.HEAD ? 2 : 1) * headBytes + (long) headers * PeerLimits.HEADER_OVERHEAD;
            bounds.setInputBytes(head + bodyBytes + internalBuffer().capacity());
        }
    }

    @Override
    public void dropLongHeaders(MultiMap all) {
        release(LongHeaders.drop(all));
    }

    /** Stops counting this many bytes of the current request's head, because they have been freed. */
    void release(long bytes) {
        headBytes = Math.max(0, headBytes - bytes);
        reportMemory(requireNonNull(context));
    }

    @Override
    public void onAnswered() {
        unanswered = false;
        endExchangeIfOver();
        onWritable();
    }

    /** Resumes decoding pipelined requests, in a separate task because a response is still being written. */
    @Override
    public void onWritable() {
        ChannelHandlerContext ctx = requireNonNull(context);
        if (decoding) {
            return;
        } else if (actualReadableBytes() == 0) {
            reportMemory(ctx);
            return;
        }
        ctx.executor().execute(() -> {
            if (ctx.channel().isActive()) {
                ChannelHandlerContext before = requireNonNull(ctx.pipeline().context(ProtocolDetector.class));
                before.fireChannelRead(Unpooled.EMPTY_BUFFER).fireChannelReadComplete();
            }
        });
    }

    /** Time that a request spends waiting for its answer is not idle time. */
    @Override
    public long enforceDeadlines(long nowNanos) {

        return stage == Stage.NOTHING && unanswered
                ? nowNanos + PeerLimits.IDLE_NANOS
                : bounds.closeAt(deadlineNanos, nowNanos);
    }

    /** Returns an outbound handler that sees each response before it is encoded, and reports when it ends. */
    ChannelOutboundHandlerAdapter answerWatcher() {
        return new ChannelOutboundHandlerAdapter() {
            private boolean interim;

            @Override
            public void write(ChannelHandlerContext ctx, Object part, ChannelPromise promise) {
                if (part instanceof HttpResponse response) {
                    interim = response.status().codeClass() == HttpStatusClass.INFORMATIONAL;
                }
                boolean ends = part instanceof LastHttpContent && !interim;
                var unused = ctx.write(part, promise);
                if (ends) {
                    onAnswered();
                }
            }
        };
    }
}
