package dev.sluice.server.proxy;

import dev.sluice.server.proxy.io.BodyRoom;
import dev.sluice.server.proxy.io.Flow;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;

/**
 * Reads the body of an HTTP/1 request that is waiting for its decision. A disconnect can be seen only after the body
 * has been read, so it would otherwise go unnoticed until the request had been charged and forwarded. Waiting requests
 * get buffer space in turn, so those near the front of a queue are read first.
 */
final class ReadAhead {
    /**
     * A longer body is left unread. It does not fit in the socket buffers, so its client cannot send it all and then
     * disconnect unnoticed.
     */
    private static final long MAX_BYTES = 8 << 20;

    private final Flow upload;
    private final BodyRoom.Claim claim;
    private boolean stopped;

    static boolean canHelp(HttpRequest request) {
        return HttpUtil.getContentLength(request, 0L) <= MAX_BYTES;
    }

    /** Call this once the exchange's upload has been paused. */
    ReadAhead(Exchange exchange) {
        this.upload = exchange.upload.flow;
        long bytes = HttpUtil.getContentLength(exchange.request, MAX_BYTES);
        this.claim = exchange.client
                .proxy()
                .parts
                .bodiesOfWaiters()
                .claim(
                        exchange.client.account().peer(),
                        bytes,
                        () -> exchange.loop().execute(this::onGranted),
                        () -> {});
        upload.cover(claim);
    }

    private void onGranted() {
        if (!stopped) {
            upload.setGathering(true);
        }
    }

    void onProgress(long bytes, boolean ended) {
        if (ended) {
            claim.shrinkTo(bytes);
        } else if (bytes > MAX_BYTES) {
            stop();
        }
    }

    void stop() {
        if (!stopped) {
            stopped = true;
            upload.setGathering(false);
        }
    }
}
