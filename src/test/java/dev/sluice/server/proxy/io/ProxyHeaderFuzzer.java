package dev.sluice.server.proxy.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.request.Address;
import dev.sluice.server.transport.Account;
import dev.sluice.server.transport.Connections;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * The start of a connection gives the peer that its PROXY protocol header names, however the bytes are split. What follows is passed
 * on unchanged, unless it is a header that Sluice does not believe. No buffer is left over.
 */
public final class ProxyHeaderFuzzer implements Fuzzer {
    private static final String SIGNATURE = "\r\n\r\n\0\r\nQUIT\n";
    private static final int MAX_LINE_BYTES = 107;
    private static final String PORTS = "\1\2\0\120";
    private static final String IPV4 = "\300\0\2\1" + "\300\0\2\2" + PORTS;
    private static final Address BALANCER = Address.parse("192.0.2.99");
    private static final List<String> WELL_FORMED = List.of(
            "PROXY TCP4 192.0.2.1 192.0.2.2 5000 80\r\nGET / HTTP/1.1\r\n",
            "PROXY TCP6 2001:db8::1 ::ffff:192.0.2.2 5000 80\r\n\26\3\1",
            "PROXY UNKNOWN\r\nPING",
            SIGNATURE + "\41\21\0\14" + IPV4 + "GET /",
            SIGNATURE + "\41\41\0\44" + ("\40\1\15\270" + "\0".repeat(11) + "\1").repeat(2) + PORTS,
            SIGNATURE + "\40\0\0\0PING",
            SIGNATURE + "\41\21\0\35" + IPV4 + "\1\0\2h2" + "\40\0\11\1\0\0\0\0\41\0\1v" + "GET /");

    /** A connection that is served, with the bytes that its handlers get. */
    private record Served(Address peer, String bytes) {}

    @Override
    public List<String> seeds() {
        return Stream.concat(
                        WELL_FORMED.stream(),
                        Stream.of(
                                "PROXY UNKNOWN " + "x".repeat(94) + "\r\nPING",
                                "PROXY UNKNOWN\r\nPROXY UNKNOWN\r\n",
                                "PROX",
                                "GET / HTTP/1.1\r\n\r\n"))
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, ISO_8859_1);
        int piece = 1 + input.length / 200;
        assertThat(connect(false, input, piece)).isEqualTo(isHeader(text) ? null : new Served(BALANCER, text));

        Served served = connect(true, input, input.length);
        // Netty lets a line be a few bytes longer than the protocol allows, but only if its end comes in one piece.
        boolean tooLong = text.startsWith("PROXY ") && text.indexOf("\r\n") + 2 > MAX_LINE_BYTES;
        assertThat(connect(true, input, piece)).isIn(served, tooLong ? null : served);
        if (served != null || WELL_FORMED.contains(text)) {
            assertThat(served).isEqualTo(text.startsWith(SIGNATURE) ? version2(input) : version1(text));
            assertThat(isHeader(served.bytes())).isFalse();
        }
    }

    private static boolean isHeader(String start) {
        return start.startsWith("PROXY ") || start.startsWith(SIGNATURE);
    }

    private static Served version1(String text) {
        String[] lines = text.split("\r\n", 2);
        String[] words = lines[0].split(" ", -1);
        assertThat(words[0]).isEqualTo("PROXY");
        assertThat(words[1]).isIn("TCP4", "TCP6", "UNKNOWN");
        return new Served(
                words[1].equals("UNKNOWN") ? BALANCER : address(NetUtil.createByteArrayFromIpAddressString(words[2])),
                lines[1]);
    }

    private static Served version2(byte[] input) {
        int end = 16 + ByteBuffer.wrap(input).getChar(14);
        int family = (input[13] & 0xf0) >> 4;
        assertThat(input[12]).isIn((byte) 0x20, (byte) 0x21);
        boolean hasSource = input[12] == 0x21 && (family == 1 || family == 2);
        return new Served(
                hasSource ? address(Arrays.copyOfRange(input, 16, family == 1 ? 20 : 32)) : BALANCER,
                new String(input, end, input.length - end, ISO_8859_1));
    }

    private static Address address(byte[] bytes) {
        return Address.of(assertDoesNotThrow(() -> InetAddress.getByAddress(bytes)));
    }

    /** Sets a connection up as {@link Sockets} does, and sends the input in pieces. Returns null if it is not served. */
    private static Served connect(boolean fromBalancer, byte[] input, int piece) {
        UnpooledByteBufAllocator buffers = new UnpooledByteBufAllocator(false, true);
        EmbeddedChannel channel = new EmbeddedChannel();
        channel.config().setAllocator(buffers);
        Account account = Account.open(Connections.sizedFor(1 << 24, 1_024, peer -> false, () -> 0), channel, BALANCER);
        AtomicBoolean serving = new AtomicBoolean();
        Runnable serve = () -> {
            channel.pipeline().addLast(new ForgedProxyHeader(account));
            serving.set(true);
        };
        if (fromBalancer) {
            ProxyProtocol.expect(channel, account, serve);
        } else {
            serve.run();
        }
        for (int at = 0; at < input.length && !account.isDropped(); at += piece) {
            int length = Math.min(piece, input.length - at);
            channel.writeInbound(buffers.heapBuffer(length).writeBytes(input, at, length));
        }
        StringBuilder passedOn = new StringBuilder();
        for (ByteBuf bytes = channel.readInbound(); bytes != null; bytes = channel.readInbound()) {
            passedOn.append(bytes.toString(ISO_8859_1));
            bytes.release();
        }
        Served served = serving.get() && !account.isDropped() ? new Served(account.peer(), passedOn.toString()) : null;
        channel.finishAndReleaseAll();
        assertThat(buffers.metric().usedHeapMemory())
                .as("Bytes that were never released")
                .isZero();
        return served;
    }
}
