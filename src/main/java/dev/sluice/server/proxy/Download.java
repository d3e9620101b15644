package dev.sluice.server.proxy;

import dev.sluice.http.ReportedCost;
import dev.sluice.server.proxy.head.ResponseHeaders;
import dev.sluice.server.proxy.io.Flow;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.concurrent.Future;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The response of an {@link Exchange}, as it is written to the client through a {@link Flow}. */
final class Download {
    final Flow flow;

    private final Exchange exchange;
    private final ClientSide side;
    private @Nullable HttpResponse heldHead;
    private int suspensions;

    Download(Exchange exchange, ClientSide side, long nowNanos) {
        this.exchange = exchange;
        this.side = side;
        this.flow = new Flow(side.channel, side.client.account(), nowNanos);
        flow.to(side.channel, side.client.account());
    }

    /** Sends a response that comes before the final one, unless the client speaks HTTP/1.0, which has none. */
    void sendInterim(HttpResponse interim) {
        if (exchange.request.protocolVersion().minorVersion() > 0) {
            ResponseHeaders.removeHopByHop(interim.headers());
            interim.headers().remove(ReportedCost.HEADER);
            var unused = flow.send(whole(interim, Unpooled.EMPTY_BUFFER));
        }
    }

    private static FullHttpResponse whole(HttpResponse head, ByteBuf body) {
        return new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1, head.status(), body, head.headers(), EmptyHttpHeaders.INSTANCE);
    }

    /** Keeps the head until the next part or {@link #flushHead}, because a small response is much cheaper in one write. */
    void holdHead(HttpResponse head) {
        heldHead = head;
    }

    void flushHead() {
        HttpResponse head = heldHead;
        heldHead = null;
        if (head != null) {
            send(head);
        }
    }

    /** Sends one part of the final response, and tells the exchange when the last one has been written. */
    void send(HttpObject part) {
        if (heldHead != null
                && part instanceof LastHttpContent last
                && heldHead.headers().contains(HttpHeaderNames.CONTENT_LENGTH)) {
            part = whole(heldHead, last.content());
            heldHead = null;
        }
        flushHead();
        Future<Void> written = flow.send(part);
        if (part instanceof LastHttpContent) {
            var unused = written.addListener(done -> exchange.onResponded(done.isSuccess()));
        }
    }

    /** Holds back the rest of the response until the future completes. */
    void suspendUntil(CompletableFuture<?> settled) {
        suspensions++;
        flow.suspend();
        var unused = settled.whenCompleteAsync(
                (done, failure) -> {
                    if (--suspensions == 0) {
                        flow.to(side.channel, side.client.account());
                    }
                },
                exchange.loop());
    }
}
