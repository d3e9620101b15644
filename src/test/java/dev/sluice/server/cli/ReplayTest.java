package dev.sluice.server.cli;

import static dev.sluice.support.time.Micros.MILLI;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.server.cli.log.LogLine;
import dev.sluice.server.cli.log.TimeOrder;
import dev.sluice.server.cli.replay.Playback;
import dev.sluice.server.cli.replay.Report;
import dev.sluice.server.cli.replay.Totals;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReplayTest {
    private static final String LOG = """
            192.0.2.1 - zoë [17/May/2015:10:05:09 +0000] "GET /a HTTP/1.1" 200 5 "-" "cut short
            192.0.2.2 - zo\\xC3\\xAB [17/May/2015:12:05:03 +0200] "GET /a?q=\\"x\\" HTTP/1.1" 200 5
            192.0.2.1 - - [17/May/2015:10:05:09 +0000] "-" 408 0
            {"time": 1431857109, "ip": "192.0.2.1"}
            {"time": "2015-05-17T10:05:13.5Z", "client": "zoë", "cost": 2}
            """;

    private record Result(int exitCode, String out, String err) {}

    @TempDir
    Path folder;

    private String yaml = "rules: [{name: r, limits: 1/10s}, {name: trial, limits: 0/s, shadow: true}]";

    private Result replay(String name, byte[] log, String... options) throws IOException {
        Path rules = Files.writeString(folder.resolve("rules.yaml"), yaml);
        List<String> arguments = new ArrayList<>(List.of(
                "replay",
                "--rules",
                rules.toString(),
                Files.write(folder.resolve(name), log).toString()));
        arguments.addAll(List.of(options));
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int exitCode =
                Commands.run(List.of(), new PrintWriter(out), new PrintWriter(err), arguments.toArray(String[]::new));
        return new Result(exitCode, out.toString(), err.toString());
    }

    private Result replay(String log, String... options) throws IOException {
        return replay("access.log", log.getBytes(UTF_8), options);
    }

    @Test
    void decidesInTimeOrderWithTiesInFileOrder() throws IOException {
        assertThat(replay(LOG, "--decisions").out()).isEqualToNormalizingNewlines("""
                {"line":2,"allowed":true,"retryAfterMs":0}
                {"line":1,"allowed":false,"retryAfterMs":4000}
                {"line":3,"allowed":true,"retryAfterMs":0}
                {"line":4,"allowed":false,"retryAfterMs":10000}
                {"line":5,"allowed":false}
                """);
    }

    @Test
    void theTableShowsEachRule() throws IOException {
        assertThat(replay(LOG).out()).isEqualToNormalizingNewlines("""
                rule               admitted      refused  most refused
                r                         2            3  zoë (2), 192.0.2.1 (1)
                trial (shadow)            0            2  zoë (1), 192.0.2.1 (1)

                5 requests: 2 allowed, 3 refused, 0 skipped

                What one client asked for in its busiest window, whether or not it was admitted:

                rule                clients      refused   window    median      99th  greatest
                r                         2            2      10s         2         3         3
                trial (shadow)            2            2       1s         1         1         1
                """);
    }

    @Test
    void aLogMeansTheSameHoweverItIsSaved() throws IOException {
        Result clean = replay(LOG, "--json");
        assertThat(clean.out())
                .startsWith("{\"requests\":5,\"allowed\":2,\"refused\":3,\"skipped\":0,\"rules\":[{\"name\":\"r\",");
        for (String saved : List.of(
                "\uFEFF" + LOG,
                LOG.replace("\n", "\r\n"),
                "\n" + LOG.replace("\n", "\n \n"),
                LOG.replace('\n', '\r'),
                LOG.strip())) {
            assertThat(replay(saved, "--json")).isEqualTo(clean);
        }
        assertThat(replay(LOG.replace("\n", "\r\n"), "--decisions")).isEqualTo(replay(LOG, "--decisions"));
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream gzip = new GZIPOutputStream(packed)) {
            gzip.write(LOG.getBytes(UTF_8));
        }
        assertThat(replay("access.log.gz", packed.toByteArray(), "--json")).isEqualTo(clean);
        assertThat(replay("cut.log.gz", Arrays.copyOf(packed.toByteArray(), 40)).exitCode())
                .isEqualTo(1);
    }

    @Test
    void unreadableLinesAreCountedAndTheFirstFewNamed() throws IOException {
        Result result = replay(
                "x".repeat(300_000) + "\n{\"client\": \"a\"}\n{\"time\": 1431857109000}\n" + "junk\n".repeat(7) + LOG);
        assertThat(result.out()).contains("5 requests: 2 allowed, 3 refused, 10 skipped");
        assertThat(result.err())
                .contains(
                        "access.log:1: skipped: the line is longer than 64 KiB",
                        "access.log:2: skipped: the line has no \"time\"",
                        "epoch times are in seconds",
                        "and 5 more")
                .hasLineCount(6);
        assertThat(replay("junk").exitCode()).isEqualTo(1);
        assertThat(replay("some unknown prefix " + LOG).err())
                .contains("access.log:1: skipped: the line is in no format");
        assertThat(replay(LOG.replace("- - [", "- \"\" ["))).isEqualTo(replay(LOG));
    }

    @Test
    void aClientsNameCannotDriveTheTerminal() throws IOException {
        assertThat(replay("{\"time\": 1, \"client\": \"\\u001b[2J\"}").out())
                .contains("\\u001b[2J")
                .doesNotContain("\u001b");
    }

    @Test
    void sortsMoreLinesThanItHoldsInMemory() {
        SplittableRandom random = new SplittableRandom(1);
        List<LogLine> lines = LongStream.range(0, 5_000)
                .mapToObj(n -> new LogLine(random.nextLong(100), n % 2 == 0, n, List.of("client", "zoë " + n)))
                .toList();
        List<LogLine> sorted = new ArrayList<>();
        try (TimeOrder order = new TimeOrder(20_000)) {
            lines.forEach(order::add);
            order.forEach(sorted::add);
        }
        assertThat(sorted)
                .isEqualTo(lines.stream()
                        .sorted(Comparator.comparingLong(LogLine::timeMicros))
                        .toList());
    }

    private static final String COMMON =
            " - - [05/Oct/2026:10:00:0% +0000] \"GET /login?a HTTP/1.1\" 200 12 \"-\" \"demo/1.0\"";

    /** In each line, % stands for the second. */
    static Stream<String> formats() {
        return Stream.of(
                "shop.example:443 192.0.2.7" + COMMON,
                "198.51.100.1, 192.0.2.7, 10.0.0.1,10.0.1.1" + COMMON,
                "Oct  5 10:00:00 web1 nginx: 192.0.2.7" + COMMON,
                "2026-10-05T12:00:00.1+02:00 web1 nginx[7]: 192.0.2.7" + COMMON,
                "<190>1 2026-10-05T10:00:00Z web1 nginx 7 - - 192.0.2.7" + COMMON,
                "2026-10-05T10:00:00.000000000Z stdout F 192.0.2.7" + COMMON,
                "[pod/web-1/nginx] 2026-10-05T10:00:00.0Z 192.0.2.7" + COMMON,
                "web-1  | 192.0.2.7" + COMMON,
                new JsonObject()
                        .put("log", "192.0.2.7" + COMMON + "\n")
                        .put("stream", "stdout")
                        .encode(),
                "Oct  5 10:00:00 lb haproxy[7]: 192.0.2.7:4 [05/Oct/2026:10:00:0%.250] in out/a 0/0/1/2/3 200 9 - - ---- 1/1/0/0/0 0/0 {x} \"GET /login HTTP/1.1\"",
                "[2026-10-05T10:00:0%.250Z] \"GET /login HTTP/2\" 200 - 0 9 3 - \"192.0.2.7,10.0.0.1\" \"demo\" \"id\" \"shop.example\" \"10.0.0.9:80\"",
                "[2026-10-05T10:00:0%.250Z] \"GET /login HTTP/2\" 200 - via_upstream - \"-\" 0 9 3 2 \"-\" \"demo\" \"id\" \"shop\" \"10.0.0.9:80\" inbound|80|| 127.0.0.6:4 10.0.0.9:80 192.0.2.7:4 - default",
                "h2 2026-10-05T10:00:0%.186641Z app/lb/50dc 192.0.2.7:2817 10.0.0.1:80 0.000 0.001 0.000 200 200 34 366 \"GET https://shop.example:443/login HTTP/2.0\" \"demo\" - -",
                "2026-10-05T10:00:0%.945958Z lb 192.0.2.7:2817 - -1 -1 -1 503 0 0 0 \"GET http://shop.example:80/login HTTP/1.1\" \"demo\" - -",
                "{\"ts\": 179119440%.25, \"request\": {\"remote_ip\": \"10.0.0.1\", \"client_ip\": \"192.0.2.7\", \"method\": \"GET\", \"uri\": \"/login\"}, \"user_id\": \"\"}",
                "{\"ClientHost\": \"192.0.2.7\", \"ClientUsername\": \"-\", \"RequestMethod\": \"GET\", \"RequestPath\": \"/login\", \"StartUTC\": \"2026-10-05T10:00:0%.25Z\"}",
                "{\"time\": \"2026-10-05T10:00:0%Z\", \"ip\": \"192.0.2.7\", \"method\": \"GET\", \"path\": \"/login\", \"cost\": \"1\", \"extra\": {\"a\": []}}");
    }

    @ParameterizedTest
    @MethodSource("formats")
    void eachFormatGivesTheSameResult(String line) throws IOException {
        yaml = "rules: [{name: r, match: {method: GET, path: /login}, limits: 3/10s}]";
        Result result = replay(IntStream.range(0, 8)
                .mapToObj(second -> line.replace("%", "" + second) + "\n")
                .collect(Collectors.joining()));
        assertThat(result.out()).contains("192.0.2.7 (5)", "8 requests: 3 allowed, 5 refused, 0 skipped");
        yaml = "rules: [{name: r, limits: 3/10s, count-when: {status: 401}}]";
        assertThat(replay((line.replace("%", "0") + "\n").repeat(8)).out())
                .contains(line.startsWith("{\"log") || !line.startsWith("{") ? "8 allowed" : "3 allowed");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "one two 192.0.2.7" + COMMON,
                "192.0.2.9 says 192.0.2.7" + COMMON,
                "-" + COMMON,
                "2026-10-05T10:00:00Z stdout P 192.0.2.7" + COMMON,
                "{\"time\": 1, \"remote_addr\": \"192.0.2.7\", \"path\": \"/\"}",
                "[2026-10-05T10:00:00.250Z] \"GET / HTTP/2\" 200 - 0 9 3 - \"-\" \"demo\" \"id\" \"shop.example\" \"10.0.0.9:80\""
            })
    void aLineWhoseFieldsAreUncertainIsSkippedAndNamed(String line) throws IOException {
        Result result = replay(line.replace("%", "0"));
        assertThat(result.out()).contains("0 requests", "1 skipped");
        assertThat(result.err()).contains("access.log:1: skipped: ");
    }

    @Test
    void clientNoneCountsByAddressAndALoggedHeaderIsAnAttribute() throws IOException {
        yaml = "{headers: {client: none, ua: User-Agent}, rules: [{name: r, match: {ua: demo*}, limits: 1/10s}]}";
        String log = Stream.of("ana", "ben")
                .map(user ->
                        "192.0.2.7" + COMMON.replace("- - ", "- " + user + " ").replace("%", "0") + "\n")
                .collect(Collectors.joining());
        assertThat(replay(log).out()).contains("192.0.2.7 (1)");
    }

    @Test
    void wholeSecondsUnderABucketGiveASecondResult() throws IOException {
        yaml = "rules: [{name: r, algorithm: token-bucket, limits: 10/s burst 1}]";
        String log = IntStream.range(0, 50)
                .mapToObj(i -> "192.0.2.7" + COMMON.replace("%", "" + i / 5) + "\n")
                .collect(Collectors.joining());
        assertThat(replay(log).out())
                .containsSubsequence("50 requests: 10 allowed", "only whole seconds", "50 requests: 50 allowed");
        assertThat(new JsonObject(replay(log, "--json").out())
                        .getJsonObject("spreadEvenly")
                        .getLong("refused"))
                .isZero();
    }

    @Test
    void aLogWhoseCountersDoNotFitIsRefusedAndOneWhoseClientsComeAndGoIsSampled() {
        Function<String, Totals> play = limit -> {
            Playback playback =
                    new Playback(RuleSetReader.parse("rules: [{name: r, limits: " + limit + "}]"), null, 4 << 20, null);
            IntStream.range(0, 100_000)
                    .forEach(i -> playback.play(Request.EMPTY.with("client", "c" + i), i * MILLI, i));
            return playback.finish();
        };
        assertThatThrownBy(() -> play.apply("3/day").requests()).hasMessageContaining("Raise -Xmx");
        JsonObject rule = new JsonObject(new Report(play.apply("3/s"), null, 0).json())
                .getJsonArray("rules")
                .getJsonObject(0);
        assertThat(rule.getLong("allowed")).isEqualTo(100_000);
        assertThat(rule.getBoolean("sampled")).isTrue();
        assertThat(rule.getLong("clients")).isBetween(90_000L, 110_000L);
    }

    @Test
    void countWhenFollowsTheLoggedStatus() throws IOException {
        yaml = "rules: [{name: r, limits: 2/h, count-when: {status: 401}}]";
        String log = Stream.of(200, 200, 200, 401, 401, 200)
                .map(status -> "192.0.2.7" + COMMON.replace("%", "0").replace(" 200 ", " " + status + " ") + "\n")
                .collect(Collectors.joining());
        assertThat(replay(log).out()).contains("6 requests: 5 allowed, 1 refused");
    }
}
