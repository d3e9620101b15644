package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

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
import java.util.stream.LongStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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

    private Result replay(String name, byte[] log, String... options) throws IOException {
        Path rules = Files.writeString(
                folder.resolve("rules.yaml"),
                "rules: [{name: r, limits: 1/10s}, {name: trial, limits: 0/s, shadow: true}]");
        List<String> arguments = new ArrayList<>(List.of(
                "replay",
                "--rules",
                rules.toString(),
                Files.write(folder.resolve(name), log).toString()));
        arguments.addAll(List.of(options));
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int exitCode = Commands.run(new PrintWriter(out), new PrintWriter(err), arguments.toArray(String[]::new));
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
        assertThat(replay("example.com:80 " + LOG).err()).contains("access.log:1: skipped: there is an extra field");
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
                .mapToObj(n -> new LogLine(random.nextLong(100), n, "zoë " + n))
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
}
