package dev.sluice.server.transport.direct;

import dev.sluice.http.RequestHead;
import dev.sluice.server.transport.route.HttpCall;
import dev.sluice.server.transport.route.Route;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A call that is served directly on the connection, without the router. Its route runs once the body is complete or too
 * long.
 */
public abstract class DirectCall implements HttpCall {
    private static final byte[] EMPTY = {};

    final ChannelHandlerContext context;
    private final Route route;
    private final RequestHead head;
    private byte[] body = EMPTY;
    private int bodyBytes;
    private boolean started;
    private boolean ended;
    private @Nullable Runnable onHangUp;

    DirectCall(ChannelHandlerContext context, Route route, RequestHead head) {
        this.context = context;
        this.route = route;
        this.head = head;
    }

    abstract void write(int status, byte[] content);

    public final void receive(ByteBuf bytes, boolean last) {
        if (started) {
            return;
        }
        int length = bodyBytes + bytes.readableBytes();
        if (length <= MAX_BODY_BYTES && length > bodyBytes) {
            body = length <= body.length
                    ? body
                    : Arrays.copyOf(body, last ? length : Math.min(2 * length, MAX_BODY_BYTES));
            bytes.getBytes(bytes.readerIndex(), body, bodyBytes, length - bodyBytes);
        }
        bodyBytes = length;
        if (last || length > MAX_BODY_BYTES) {
            started = true;
            route.serve(this);
            body = EMPTY;
        }
    }

    public final void hangUp() {
        Runnable action = ended ? null : onHangUp;
        ended = true;
        if (action != null) {
            action.run();
        }
    }

    @Override
    public final RequestHead head() {
        return head;
    }

    @Override
    public final Executor loop() {

        return context.executor();
    }

    @Override
    public final void onHangUp(Runnable action) {
        onHangUp = action;
    }

    @Override
    public final void readBody(Consumer<byte @Nullable []> action) {
        action.accept(
                bodyBytes > MAX_BODY_BYTES ? null : bodyBytes == body.length ? body : Arrays.copyOf(body, bodyBytes));
    }

    @Override
    public final void send(int status, byte[] content) {
        if (!ended) {
            ended = true;
            write(status, content);
        }
    }
}
