package dev.sluice.server.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.Http2Exception;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The decision routes are served below the router and through it, over HTTP/1 and HTTP/2. All four must agree. */
class TransportsIT extends StartsServers {
    private static final String RULES = """
            headers: {lane: X-Lane}
            cors: {origins: [https://app.example]}
            rules:
              - {name: plain, per: [client, lane], limits: [40/hour, 900/day]}
              - {name: 'é "ban"', match: {path: /banned/**}, limits: 0/s, status: 401, message: Zoë says no}
              - {name: keyed, match: {path: /feed}, per: [query.key, lane], limits: 3/hour}
              - {name: slow, match: {path: /slow}, per: global, limits: 1/hour, queue: {wait: 1h}}
            """;

    private static final List<String> TARGETS = List.of(
            "/v1/forward-auth",
            "/v1/forward-auth",
            "/v1/auth-request",
            "/v1/auth-request/",
            "/v1/check",
            "/v1/check",
            "/v1/check?%",
            "/v1/settle",
            "/v1/forward-auth/",
            "/v1/forward-auth/banned/x",
            "/v1/ext-authz/feed?key=%zz",
            "/v1/ext-authz/../../data",
            "/v1/forward-auth?a|b",
            "/v1//check",
            "/v1/%63heck",
            "/v1/nowhere",
            "/v1/%");
    private static final List<List<String>> HEADERS = List.of(
            List.of(
                    "x-forwarded-uri",
                    "/",
                    "/",
                    "/banned/1",
                    "/feed?key=a",
                    "/feed?key=a&key=b",
                    "/%zz/..//",
                    "\u00ff\u00fe",
                    ""),
            List.of("x-client-id", "ana", "ben", "\u00c3\u00a9", "\u00e9", "x".repeat(300), ""),
            List.of("x-forwarded-for", "192.0.2.1", "nonsense", "2001:db8::1, 10.0.0.1"),
            List.of("x-original-url", "https://example.com/banned/2", "nonsense"),
            List.of("origin", "https://app.example", "https://other.example"));
    private static final List<String> BODIES = List.of(
            "{'client': 'ana', LANE}",
            "{'client': 'ben', 'cost': 7, LANE}",
            "{'path': '/banned/3', LANE}",
            "{'mode': 'peek', LANE}",
            "{'client': 'ana', LANE}" + " ".repeat(9_000),
            "{'cost': -1}",
            "{'permit': 'x'}",
            "{",
            "[]",
            "\u00ff",
            " ".repeat(66_000));

    /** A frame with this flag has five more bytes before its headers. */
    private static final int PRIORITY = 0x20;

    private record Question(String method, String target, List<String> headers, String body) {
        String body(int lane) {
            return body.replace("LANE", "'attributes': {'lane': " + lane + "}").replace('\'', '"');
        }
    }

    private static Question question(SplittableRandom random) {
        List<String> headers = new ArrayList<>();
        for (List<String> choices : HEADERS) {
            boolean usual = HEADERS.indexOf(choices) < 2;
            for (int times = random.nextInt(12) == 0 ? 2 : random.nextInt(6) < (usual ? 5 : 1) ? 1 : 0;
                    times > 0;
                    times--) {
                headers.addAll(List.of(choices.get(0), choices.get(random.nextInt(1, choices.size()))));
            }
        }
        String target = TARGETS.get(random.nextInt(TARGETS.size()));
        boolean post = random.nextInt(8) < (target.matches(".*(heck|settle).*") ? 7 : 1);
        return new Question(
                post ? "POST" : "GET", target, headers, post ? BODIES.get(random.nextInt(BODIES.size())) : "");
    }

    /** {@code Connection: close} sends a request through the router, because only the router closes connections. */
    private static Wire.Answer overHttp1(int port, Question question, int lane, boolean throughRouter) {
        String body = question.body(lane);
        List<String> lines = new ArrayList<>(List.of(
                "X-Lane: " + lane,
                "Content-Length: " + body.length(),
                "Connection: " + (throughRouter ? "close" : "keep-alive")));
        for (int i = 0; i < question.headers().size(); i += 2) {
            lines.add(question.headers().get(i) + ": " + question.headers().get(i + 1));
        }
        try (Wire wire = new Wire(port)) {

            return wire.send(Wire.request(question.method(), question.target(), lines.toArray(String[]::new)) + body)
                    .read();
        }
    }

    /** A Host header sends a request through the router, because only the router compares it with the authority. */
    private static Wire.Answer overHttp2(int port, Question question, int lane, boolean throughRouter)
            throws Http2Exception {
        String body = question.body(lane);
        List<String> headers = new ArrayList<>(question.headers());
        headers.addAll(
                throughRouter ? List.of("x-lane", "" + lane, "host", "localhost") : List.of("x-lane", "" + lane));
        try (Wire wire = new Wire(port)) {
            wire.send(Http2Wire.preface(65_535)
                    + Http2Wire.head(
                            1, body.isEmpty(), question.method(), question.target(), headers.toArray(String[]::new)));
            for (int at = 0; at < body.length(); at += 16_000) {
                int end = Math.min(at + 16_000, body.length());
                wire.send(Http2Wire.frame(
                        Http2Wire.DATA, end == body.length() ? Http2Wire.END_STREAM : 0, 1, body.substring(at, end)));
            }
            Http2Wire.Frame head = Http2Wire.await(wire, Http2Wire.HEADERS, 1);
            Map<String, String> fields = new HashMap<>();
            new DefaultHttp2HeadersDecoder()
                    .decodeHeaders(
                            1,
                            Unpooled.copiedBuffer(
                                    head.payload().substring((head.flags() & PRIORITY) == 0 ? 0 : 5), ISO_8859_1))
                    .forEach(field -> fields.put(
                            field.getKey().toString(), field.getValue().toString()));
            String content = (head.flags() & Http2Wire.END_STREAM) != 0
                    ? ""
                    : Http2Wire.await(wire, Http2Wire.DATA, 1).payload();
            return new Wire.Answer(
                    Integer.parseInt(fields.remove(":status")),
                    fields,
                    new String(content.getBytes(ISO_8859_1), UTF_8));
        }
    }

    /** The four are asked one after another, so their waits differ a little. */
    private static String comparable(Wire.Answer answer) {
        Map<String, String> headers = new TreeMap<>(answer.headers());
        headers.keySet().removeAll(List.of("connection", "content-length"));
        return (answer.status() + " " + headers + " " + answer.body())
                .replaceAll("(a=\\d+;w=|retry-after=|resetMs\":|retryAfterMs\":)[1-9]\\d*", "$1…");
    }

    @Test
    void seededRequestsGetTheSameAnswersOnEveryTransport() throws Http2Exception {
        int port = run(new Node(Node.rules(RULES))).ready().port();
        SplittableRandom random = new SplittableRandom(1);
        Set<Integer> statuses = new HashSet<>();
        for (int i = 0; i < 1_000; i++) {
            Question question = question(random);
            // A connection that closes with much of its body unread can lose the answer.
            boolean large = question.body().length() > 1_000;
            Wire.Answer direct = overHttp1(port, question, 0, false);
            assertThat(Stream.of(
                                    overHttp1(port, question, 1, !large),
                                    overHttp2(port, question, 2, false),
                                    overHttp2(port, question, 3, true))
                            .map(TransportsIT::comparable))
                    .as("%s %s %s %.80s", question.method(), question.target(), question.headers(), question.body())
                    .containsOnly(comparable(direct));
            statuses.add(direct.status());
        }
        assertThat(statuses).contains(200, 400, 401, 403, 404, 405, 413, 429);
    }

    @Test
    void bytesThatAreNotHttpEndTheirConnectionWithoutALogLine() throws IOException {
        int proxy = Child.freePort();
        Node node = run(new Node("sluice.upstream=http://127.0.0.1:" + Child.freePort(), "sluice.proxy-port=" + proxy))
                .ready();
        String preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
        for (int port : List.of(node.port(), proxy)) {
            try (Socket reset = new Socket(InetAddress.getLoopbackAddress(), port)) {
                reset.getOutputStream().write("GET /".getBytes(UTF_8));
                reset.setSoLinger(true, 0);
                assertThat(Stream.of(
                                "\0\1 not HTTP\r\n\r\n", "GET / HTTP/x\r\n\r\n", "GET / HTTP/1.1\r\n\1: x\r\n\r\n"))
                        .allMatch(
                                bytes -> run(new Wire(port)).send(bytes).read().status() == 400);
            }
            assertThat(Stream.of(
                            preface + Http2Wire.frame(Http2Wire.DATA, 0, 1, "four"),
                            preface + Http2Wire.frame(Http2Wire.SETTINGS, 0, 0, "x"),
                            Http2Wire.preface(0) + Http2Wire.frame(Http2Wire.DATA, 0, 0, "four")))
                    .allMatch(bytes -> run(new Wire(port)).send(bytes).awaitClose());
        }
        assertThat(node.child().output()).doesNotContain("ERROR", "WARN");
    }

    private static String slow() {
        return Wire.request("GET", "/v1/forward-auth", "X-Forwarded-Uri: /slow");
    }

    @Test
    void answersKeepTheirOrderBehindAWaiterAndAHangUpLeavesTheQueue() {
        Node node = run(new Node(Node.rules(RULES))).ready();
        Wire wire = run(new Wire(node.port()));
        assertThat(wire.send(slow()).read().status()).isEqualTo(200);
        String check = Wire.request("POST", "/v1/check", "Content-Length: 2") + "{}";
        wire.send(check
                + slow()
                + Wire.request("GET", "/data")
                + check
                + Wire.request("GET", "/nowhere")
                + Wire.request("GET", "/v1/auth-request"));
        assertThat(wire.read().body()).contains("allowed");
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 1);
        node.check("{'path': '/slow', 'mode': 'refund', 'rules': ['slow']}");
        assertThat(Stream.generate(wire::read)
                        .limit(5)
                        .map(answer -> answer.status() + answer.body().replaceFirst(":.*", "")))
                .containsExactly("200", "200{\"client\"", "200{\"allowed\"", "404{\"error\"", "403");

        wire.send(slow());
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 1);
        wire.close();
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 0);
        Wire streams = run(new Wire(node.port()))
                .send(Http2Wire.preface(9_999)
                        + Http2Wire.head(1, true, "GET", "/v1/forward-auth", "x-forwarded-uri", "/slow"));
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 1);
        streams.send(Http2Wire.frame(Http2Wire.RST_STREAM, 0, 1, Http2Wire.int32(8)));
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 0);

        streams.send(Http2Wire.head(3, true, "GET", "/v1/forward-auth", "x-forwarded-uri", "/slow"));
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 1);
        assertThat(streams.send(Http2Wire.frame(Http2Wire.DATA, 0, 0, "no stream"))
                        .awaitClose())
                .isTrue();
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 0);
        assertThat(node.child().output()).doesNotContain("ERROR", "WARN");
    }

    @Test
    void aDrainingNodeAnswersItsWaitersAndAsksCallersToLeave() {
        Node node =
                run(new Node(Node.rules(RULES), "quarkus.shutdown.delay=30s")).ready();
        Wire wire = run(new Wire(node.port()));
        assertThat(wire.send(slow() + slow()).read().status()).isEqualTo(200);
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 1);
        node.child().signal("TERM");
        assertThat(wire.read().status()).isEqualTo(503);
        Child.eventually(() -> "close"
                .equals(node.get("/v1/forward-auth", "X-Forwarded-Uri: /")
                        .headers()
                        .get("connection")));
    }

    @Test
    void bothVersionsWorkUnderTls(@TempDir Path folder) {
        Certificate tls = Certificate.forLocalhost(folder);
        int port = Child.freePort();
        run(new Node(
                        "quarkus.http.ssl-port=" + port,
                        "quarkus.http.ssl.certificate.files=" + tls.certificate(),
                        "quarkus.http.ssl.certificate.key-files=" + tls.key()))
                .ready()
                .child()
                .awaitPort(port);
        for (String version : List.of("1.1", "2")) {
            Child curl = run(new Child(
                    Programs.require("curl", "curl"),
                    "-si",
                    "--http" + version,
                    "--cacert",
                    tls.certificate(),
                    "--resolve",
                    "localhost:" + port + ":127.0.0.1",
                    "-d",
                    "{}",
                    "https://localhost:" + port + "/v1/check"));
            assertThat(curl.exitCode()).isZero();
            assertThat(curl.output()).startsWith("HTTP/" + version + " 200").contains("\"allowed\":true");
        }
    }
}
