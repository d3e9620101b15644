package dev.sluice.server.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Wire;
import dev.sluice.rules.request.Address;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.vertx.core.http.HttpServerOptions;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ConnectionsTest {
    private static final String REQUEST = Wire.request("GET", "/");

    private final Connections connections =
            new Connections(100, 64 * 1024, peer -> peer.toString().equals("10.0.0.1"), () -> this.nowNanos);
    private long nowNanos;

    private EmbeddedChannel connect(String peer, String sent) {
        EmbeddedChannel channel = new EmbeddedChannel();
        channel.freezeTime();
        nowNanos++;
        ConnectionBounds guard = new ConnectionBounds(channel, Address.parse(peer), connections);
        Http1Bounds requests = new Http1Bounds(new HttpServerOptions().setMaxHeaderSize(32 * 1024), guard);
        channel.pipeline().addLast(guard, requests, requests.answerWatcher());
        guard.speak(requests);
        channel.writeInbound(Unpooled.copiedBuffer(sent, ISO_8859_1));
        return channel;
    }

    private static void answer(EmbeddedChannel channel) {
        channel.writeOutbound(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK));
    }

    /** Lets time pass until the connection closes, for at most an hour. */
    private int secondsUntilClosed(EmbeddedChannel channel) {
        int seconds = 0;
        for (; channel.isOpen() && seconds < 3_600; seconds++) {
            nowNanos += TimeUnit.SECONDS.toNanos(1);
            channel.advanceTimeBy(1, TimeUnit.SECONDS);
            channel.runPendingTasks();
        }
        return seconds;
    }

    @Test
    void eachStageHasItsDeadlineAndWaitingHasNone() {
        assertThat(secondsUntilClosed(connect("192.0.2.1", "GET / HT"))).isEqualTo(10);
        assertThat(secondsUntilClosed(connect("192.0.2.1", Wire.request("POST", "/", "Content-Length: 2") + "{")))
                .isEqualTo(30);
        EmbeddedChannel waiting = connect("192.0.2.1", REQUEST);
        assertThat(secondsUntilClosed(waiting)).isEqualTo(3_600);
        answer(waiting);
        assertThat(secondsUntilClosed(waiting)).isEqualTo(300);
        assertThat(connections.count()).isZero();
    }

    @Test
    void readingResumesIfVertxSwitchedItOffAndOnAroundAPause() {
        AtomicInteger reads = new AtomicInteger();
        EmbeddedChannel channel = connect("192.0.2.1", "");
        channel.pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
            @Override
            public void read(ChannelHandlerContext context) {
                reads.incrementAndGet();
            }
        });
        ConnectionBounds guard = channel.pipeline().get(ConnectionBounds.class);
        channel.config().setAutoRead(false);
        guard.pauseReading();
        channel.config().setAutoRead(true);
        assertThat(reads).hasValue(0);
        guard.resumeReading();
        assertThat(reads).hasValue(1);
    }

    @Test
    void atTheCapTheAddressWithTheMostConnectionsLosesThem() {
        List<EmbeddedChannel> gateway =
                Stream.generate(() -> connect("10.0.0.1", "")).limit(70).toList();
        EmbeddedChannel early = connect("192.0.2.1", "");
        IntStream.range(0, 500).forEach(i -> connect("2001:db8::" + i, ""));
        assertThat(connections.count()).isBetween(95, 100);
        assertThat(List.of(early, connect("192.0.2.2", ""))).allMatch(Channel::isOpen);
        assertThat(gateway).allMatch(Channel::isOpen);
    }

    @Test
    void whenBuffersAreFullTheLargestAreClosed() {
        EmbeddedChannel small = connect("192.0.2.1", "GET / HTTP/1.1\r\nA: " + "x".repeat(2_000));
        IntStream.range(0, 20).forEach(i -> connect("192.0.2.1", "GET / HTTP/1.1\r\nA: " + "x".repeat(20_000)));
        assertThat(connections.bufferedBytes()).isBetween(1L, 64L * 1024);
        assertThat(small.isOpen()).isTrue();
    }
}
