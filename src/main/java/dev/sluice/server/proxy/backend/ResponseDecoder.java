package dev.sluice.server.proxy.backend;

import dev.sluice.server.transport.PeerLimits;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.List;

/**
 * Decodes exactly one final response per request, because any extra bytes could be mistaken for another client's
 * response.
 */
public final class ResponseDecoder extends HttpResponseDecoder {
    private boolean awaited;
    private boolean toHead;
    private boolean interim;
    private boolean heard;
    private boolean surplus;
    private boolean strayChunks;

    ResponseDecoder() {
        super(PeerLimits.forDecoders());
    }

    /** Whether the response ends with its head, whatever its headers say. */
    public static boolean hasNoBody(HttpResponse response, boolean toHead) {
        int status = response.status().code();
        return toHead || status < 200 || status == 204 || status == 304;
    }

    void await(boolean answerToHead) {
        awaited = true;
        toHead = answerToHead;
        heard = false;
    }

    /** Whether any byte has come since the request was sent. */
    boolean hasHeard() {
        return heard;
    }

    /** Whether bytes have arrived that belong to no response. After a protocol upgrade, they belong to the tunnel. */
    boolean hasSurplus() {
        return surplus;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) throws Exception {
        if (!awaited) {
            surplus = true;
            return;
        }
        heard = true;
        super.decode(context, bytes, out);
        for (int i = 0; i < out.size(); i++) {
            if (out.get(i) instanceof HttpResponse response) {
                interim = response.status().code() < 200 && response.status().code() != 101;
            }
            if (out.get(i) instanceof LastHttpContent && !interim) {
                awaited = false;
                surplus = bytes.isReadable();
            }
        }
    }

    @Override
    protected void decodeLast(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) throws Exception {
        if (awaited) {
            super.decodeLast(context, bytes, out);
        }
    }

    @Override
    protected boolean isContentAlwaysEmpty(HttpMessage message) {
        boolean empty = hasNoBody((HttpResponse) message, toHead);
        strayChunks |= empty && message.headers().contains(HttpHeaderNames.TRANSFER_ENCODING);
        return empty;
    }

    /** Whether a bodiless response had {@code Transfer-Encoding}, so chunks may follow. Netty removes that header. */
    boolean mayHaveStrayChunks() {
        return strayChunks;
    }

    @Override
    protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
        throw new IllegalArgumentException("The response has both Content-Length and Transfer-Encoding");
    }
}
