package dev.sluice.server.proxy.head;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.server.proxy.backend.ProxyRoute;
import dev.sluice.server.proxy.backend.Upstream;
import dev.sluice.server.transport.wire.HeaderChecks;
import dev.sluice.server.transport.wire.HeaderLines;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpUtil;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * The head of a stranger's request is refused, or reaches the backend as plain lines. Those frame the body as the proxy did, and
 * have no header by which the stranger could pose as another client, in any spelling.
 */
public final class HeadFuzzer implements Fuzzer {
    private static final String PEER = "192.0.2.1";
    private static final ProxyRoute ROUTE = new ProxyRoute(null, null, Map.of(), false);
    private static final Upstream BACKEND = Upstream.parse("http://backend.example");

    private final RuleSet rules = RuleSetReader.parse("{headers: {tier: X-Plan}, rules: [{name: r, limits: 1/s}]}");

    @Override
    public long nanosPerByte() {
        return 2_000;
    }

    @Override
    public List<String> seeds() {
        return List.of(
                "GET /a?b=\u00c3\u00a9 HTTP/1.1\r\nHost: a\r\nAccept: text/html,\r\n\t*/*\r\nCookie: a=\u00ff\r\n\r\n",
                "GET http://a:80?b HTTP/1.1\r\nHost: b\r\nX_Client.Id: ben\r\nX-Forwarded_For: 1.1.1.1\r\nx~plan: gold\r\n\r\n",
                "POST / HTTP/1.1\r\nHost: a\r\nConnection: Content-Length, Host, X-Forwarded-For\r\nContent-Length: 2\r\n\r\nab",
                "GET / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\nTE: trailers\r\nConnection: transfer-encoding\r\n\r\n",
                "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket, h2c\r\nForwarded: for=1.1.1.1\r\n\r\n",
                "OPTIONS * HTTP/1.0\r\nX-Real-IP: 1.1.1.1\r\nExpect: 100-continue\r\n\r\n",
                "GET / HTTP/1.1\r\nHost: a\r\nA: 12345678\0\r\nB: \177\r\n\r\n");
    }

    @Override
    public void accept(byte[] input) {
        var unused = forwards(input);
    }

    /** Netty's own decoder stands in for the proxy's, which parses alike and has its own limits. */
    boolean forwards(byte[] input) {
        EmbeddedChannel channel = new EmbeddedChannel(
                new HttpRequestDecoder(new HttpDecoderConfig().setHeadersFactory(HeaderChecks.FACTORY)));
        channel.writeInbound(Unpooled.wrappedBuffer(input));
        try {
            if (channel.inboundMessages().peek() instanceof HttpRequest request
                    && HeadChecks.check(request, false) == null) {
                reachesTheBackendPlainly(request);
                return true;
            }
            return false;
        } finally {
            channel.finishAndReleaseAll();
        }
    }

    private void reachesTheBackendPlainly(HttpRequest request) {
        boolean chunked = HttpUtil.isTransferEncodingChunked(request);
        long length = HttpUtil.getContentLength(request, -1L);
        Map<String, List<String>> headers = forwarded(request);

        assertThat(request.uri()).matches("\\*|/[!-~&&[^#]]*");
        assertThat(headers.get("host")).hasSize(1);
        assertThat(headers.get("x-forwarded-for")).containsExactly(PEER);
        assertThat(headers.get("x-client-id")).containsExactly("ana");
        assertThat(headers).doesNotContainKeys("x-plan", "x-real-ip", "forwarded");
        assertThat(request.headers().getAll("Upgrade")).noneMatch(protocols -> protocols.contains("h2c"));
        assertThat(request.headers().getAll("Transfer-Encoding")).isEqualTo(chunked ? List.of("chunked") : List.of());
        assertThat(request.headers().getAll("Content-Length"))
                .map(Long::parseLong)
                .isEqualTo(chunked || length < 0 ? List.of() : List.of(length));
    }

    /** The headers on the wire, by the names that a CGI server gives them. */
    private Map<String, List<String>> forwarded(HttpRequest request) {
        String host = request.headers().get("Host");
        RequestHeaders.prepare(
                request, new RequestHeaders.Peer(PEER, false, false), rules.attributes(), ROUTE, "ana", true);
        RequestHeaders.address(request.headers(), BACKEND, host, Map.of());
        ByteBuf wire = Unpooled.buffer();
        HeaderLines.write(request.headers(), wire);
        List<String> lines = wire.toString(ISO_8859_1).lines().toList();
        assertThat(lines)
                .hasSize(request.headers().size())
                .allMatch(line -> line.matches("[!-~&&[^:]]+: [\\t -~\\x80-\\xff]*"));
        return lines.stream()
                .map(line -> line.split(": ", 2))
                .collect(groupingBy(
                        line -> line[0].toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "-"),
                        mapping(line -> line[1], toList())));
    }
}
