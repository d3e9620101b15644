package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.SslContext;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Sends the requests of {@link Script}s one after another, on one connection for as long as that lasts, and says what came back. */
final class ScriptClient implements AutoCloseable {
    private static final Object CLOSED = new Object();

    private final EventLoopGroup loops;
    private final int port;
    private final boolean http2;
    private final @Nullable SslContext tls;
    private @Nullable Channel connection;

    ScriptClient(EventLoopGroup loops, int port, boolean http2, @Nullable SslContext tls) {
        this.loops = loops;
        this.port = port;
        this.http2 = http2;
        this.tls = tls;
    }

    private static final class Inbox extends ChannelInboundHandlerAdapter {
        final BlockingQueue<Object> parts = new LinkedBlockingQueue<>();

        @Override
        public void channelRead(ChannelHandlerContext context, Object part) {
            parts.add(part);
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            parts.add(CLOSED);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            var unused = context.close();
        }
    }

    private Channel connect() {
        return new Bootstrap()
                .group(loops)
                .channel(NioSocketChannel.class)
                .option(ChannelOption.AUTO_CLOSE, false)
                // A client that hangs up leaves parts unread. These buffers need no release, so they are no leak.
                .option(ChannelOption.ALLOCATOR, new UnpooledByteBufAllocator(false, true))
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        if (tls != null) {
                            channel.pipeline().addLast(tls.newHandler(channel.alloc(), "localhost", port));
                        }
                        if (http2) {
                            channel.pipeline()
                                    .addLast(
                                            Http2FrameCodecBuilder.forClient()
                                                    .gracefulShutdownTimeoutMillis(0)
                                                    .build(),
                                            new Http2MultiplexHandler(new Inbox()),
                                            new Inbox());
                        } else {
                            channel.pipeline().addLast(new HttpClientCodec(), new Inbox());
                        }
                    }
                })
                .connect(InetAddress.getLoopbackAddress(), port)
                .syncUninterruptibly()
                .channel();
    }

    private Channel channel() {
        connection = connection == null ? connect() : connection;
        return !http2
                ? connection
                : new Http2StreamChannelBootstrap(connection)
                        .handler(new ChannelInitializer<>() {
                            @Override
                            protected void initChannel(Channel stream) {
                                stream.pipeline().addLast(new Http2StreamFrameToHttpObjectCodec(false), new Inbox());
                            }
                        })
                        .open()
                        .syncUninterruptibly()
                        .getNow();
    }

    String play(Script script) throws InterruptedException {
        Channel channel = channel();
        Inbox inbox = (Inbox) channel.eventLoop()
                .submit(() -> channel.pipeline().last())
                .syncUninterruptibly()
                .getNow();
        ChannelFuture sent = send(channel, script);
        String seen = script.hangsUp()
                ? "hung up"
                : receive(inbox == null ? new LinkedBlockingQueue<>(List.of(CLOSED)) : inbox.parts);
        if (script.hangsUp() && script.number() % 2 == 0 && !script.early()) {
            sent.awaitUninterruptibly(1, TimeUnit.SECONDS);
        }
        if (http2) {
            channel.close().awaitUninterruptibly();
        } else if (script.hangsUp() || script.early() || !seen.endsWith("complete")) {
            close();
        }
        return seen;
    }

    private static ChannelFuture send(Channel channel, Script script) {
        HttpRequest head = new DefaultHttpRequest(
                HttpVersion.HTTP_1_1, HttpMethod.valueOf(script.method()), "/" + script.number());
        head.headers().set("Host", "localhost");
        if (script.request() == Script.Framing.NONE) {
            return channel.writeAndFlush(new DefaultFullHttpRequest(
                    head.protocolVersion(),
                    head.method(),
                    head.uri(),
                    Unpooled.EMPTY_BUFFER,
                    head.headers(),
                    new DefaultHttpHeaders()));
        } else if (script.request() == Script.Framing.LENGTH) {
            HttpUtil.setContentLength(head, script.requestBytes());
        } else {
            HttpUtil.setTransferEncodingChunked(head, true);
        }
        LastHttpContent body = new DefaultLastHttpContent(
                Unpooled.wrappedBuffer(script.text(script.requestBytes()).getBytes(ISO_8859_1)));
        if (script.request() == Script.Framing.TRAILERS) {
            body.trailingHeaders().set("X-Trailer", script.number());
        }
        var unused = channel.writeAndFlush(head);
        return channel.writeAndFlush(body);
    }

    /** A 502 is how the proxy says that there was no answer. */
    private static String receive(BlockingQueue<Object> parts) throws InterruptedException {
        StringBuilder seen = new StringBuilder();
        StringBuilder body = new StringBuilder();
        int status = 0;
        while (true) {
            Object part = parts.poll(60, TimeUnit.SECONDS);
            if (!(part instanceof HttpObject http) || http.decoderResult().isFailure()) {
                return seen + (part == null ? "stuck" : status < 200 || status == 502 ? "no answer" : "broken");
            } else if (part instanceof HttpResponse head) {
                status = head.status().code();
                seen.append(
                        status == 502
                                ? ""
                                : status + " for " + head.headers().get("X-Mark") + " after "
                                        + head.headers().get("X-Got") + ", ");
            }
            if (part instanceof HttpContent content) {
                body.append(content.content().toString(ISO_8859_1));
                content.release();
            }
            if (part instanceof LastHttpContent last && status >= 200) {
                return seen
                        + (status == 502
                                ? "no answer"
                                : body.length() + " bytes " + body.toString().hashCode() + " "
                                        + last.trailingHeaders().get("X-Trailer") + " complete");
            }
        }
    }

    @Override
    public void close() {
        if (connection != null) {
            var unused = connection.close();
            connection = null;
        }
    }
}
