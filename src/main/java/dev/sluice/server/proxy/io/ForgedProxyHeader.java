package dev.sluice.server.proxy.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.server.transport.Account;
import dev.sluice.support.tasks.ThrottledLog;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/**
 * Closes a connection that starts with a PROXY protocol header which Sluice does not believe, because a backend might.
 * It holds no bytes back, since the first ones of another protocol may be all that the client sends before an answer.
 */
final class ForgedProxyHeader extends ChannelInboundHandlerAdapter {
    private static final ThrottledLog LOG = new ThrottledLog(ForgedProxyHeader.class);
    private static final String VERSION_1 = "PROXY ";
    private static final String VERSION_2 = "\r\n\r\n\0\r\nQUIT\n";

    private final Account account;
    private String start = "";

    ForgedProxyHeader(Account account) {
        this.account = account;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        start += bytes.toString(
                bytes.readerIndex(), Math.min(bytes.readableBytes(), VERSION_2.length() - start.length()), ISO_8859_1);
        if (start.startsWith(VERSION_1) || start.startsWith(VERSION_2)) {
            LOG.warn(() -> "A connection from " + account.peer()
                    + " was closed, because it sent a PROXY protocol header and is not in sluice.proxy-protocol-from");
            bytes.release();
            account.drop();
            return;
        } else if (!VERSION_1.startsWith(start) && !VERSION_2.startsWith(start)) {
            context.pipeline().remove(this);
        }
        context.fireChannelRead(bytes);
    }
}
