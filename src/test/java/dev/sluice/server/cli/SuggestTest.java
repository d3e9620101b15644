package dev.sluice.server.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SuggestTest {
    @TempDir
    Path folder;

    private final StringWriter err = new StringWriter();

    private String run(int exitCode, String... arguments) {
        StringWriter out = new StringWriter();
        assertThat(Commands.run(List.of(), new PrintWriter(out), new PrintWriter(err), arguments))
                .as("%s", err)
                .isEqualTo(exitCode);
        return out.toString();
    }

    private String log(Stream<String> lines) throws IOException {
        return Files.write(folder.resolve("access.log"), lines.toList()).toString();
    }

    /** Suggests rules, and checks them with {@code validate} and their comments with {@code replay}. */
    private String suggestAndCheck(String log) throws IOException {
        String suggested = run(0, "suggest", log);
        String file = Files.writeString(folder.resolve("rules.yaml"), suggested).toString();
        assertThat(run(0, "validate", file)).contains("valid, 3 rules");
        JsonNode replayed = new ObjectMapper().readTree(run(0, "replay", "--json", "--rules", file, log));
        String[] comments = suggested.split("  - name: ", -1);
        for (int i = 0; i < 3; i++) {
            JsonNode rule = replayed.get("rules").get(i);
            String comment = comments[i].replaceAll("(?<=\\d),(?=\\d)", "");
            assertThat(rule.get("shadow").asBoolean()).isTrue();
            assertThat(comment)
                    .contains(
                            "refused " + rule.get("refused") + " of " + replayed.get("requests") + " requests",
                            " " + rule.at("/use/0/greatest") + " in "
                                    + rule.at("/use/0/window").asText());
            if (i < 2) {
                assertThat(comment)
                        .contains("from " + rule.get("refusedClients") + " of " + rule.get("clients") + " clients");
            }
        }
        return suggested;
    }

    @Test
    void aFloodIsRefusedAndNamedAndSetsNoClientsLimit() throws IOException {
        String suggested = suggestAndCheck(log(Stream.concat(
                IntStream.range(0, 1_200)
                        .mapToObj(i -> "{\"time\": " + (1_000 + i) + ", \"client\": \"c" + i / 6 + "\"}"),
                Collections.nCopies(300, "{\"time\": 5000, \"client\": \"flood\\nrules: \\u2028\\u001b\"}").stream())));
        assertThat(suggested)
                .contains("limits: 20/10s", "limits: 20/hour", "limits: 1000/10s", "The busiest client was \"flood")
                .contains("280 of 1,500 requests (18.67%), from 1 of 201 clients (0.50%)")
                .doesNotContain("\u001b");
    }

    @Test
    void replayAgreesWithTheCommentsForARealLog() throws IOException {
        String log = System.getenv("SAMPLE_ACCESS_LOG");
        assumeTrue(log != null, "Set SAMPLE_ACCESS_LOG to an access log");
        assertThat(suggestAndCheck(log)).contains("The busiest client was \"");
    }

    @Test
    void aLogWithoutRequestsGivesNoFile() throws IOException {
        assertThat(run(1, "suggest", log(Stream.of("not a request")))).isEmpty();
        assertThat(err.toString()).contains("access.log:1", "The log has no requests");
    }

    @Test
    void replayGivesThePeakOfRequestsAtOnce() throws IOException {
        String rules = Files.writeString(
                        folder.resolve("rules.yaml"),
                        "rules: [{name: a, per: global, algorithm: in-flight, limits: 9}]")
                .toString();
        String timed = log(IntStream.range(0, 60)
                .mapToObj(i -> "{\"client\": \"a\", \"time\": " + (1_000 + i)
                        + ", \"durationMs\": 4000, \"status\": 200, \"refusedBy\": null}"));
        assertThat(run(0, "replay", "--rules", rules, timed)).containsPattern("at once +4 +4 +4");
        assertThat(run(0, "replay", "--rules", rules, log(Stream.of("{\"client\": \"a\", \"time\": 1000}"))))
                .contains("does not say how long requests took");
    }
}
