package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.support.io.Hashes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rules that a node has accepted can be shown, edited and loaded again in the same heap, however many counters it has. */
@Tag("long")
class HeapIT extends StartsServers {
    private static final String HEAP = Node.heap(160);

    private static String keys(int from) {
        return IntStream.range(from, 50_000)
                .mapToObj(i -> "- {sha256: " + HexFormat.of().formatHex(Hashes.sha256(("key" + i).getBytes(UTF_8)))
                        + ", client: c" + i + ", tier: pro}\n")
                .collect(Collectors.joining());
    }

    private static String rules(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> "- {name: rule-" + i + ", match: {path: /r" + i + "}, limits: 1/s}\n")
                .collect(Collectors.joining("", "rules:\n- {name: all, per: ip, limits: 1/h}\n", ""));
    }

    private static void fillWithCounters(Node node) {
        Load flood = new Load()
                .on(
                        node.port(),
                        500_000,
                        64,
                        i -> "a\r\nX-Forwarded-For: 10." + (i >> 16) + "." + (i >> 8 & 255) + "." + (i & 255));
        flood.finish();
        assertThat(flood.count(503)).isPositive();
    }

    @Test
    void aKeyCanBeRevokedAndTheNodeRestartedAfterAFlood(@TempDir Path folder) throws IOException {
        Path keys = Files.writeString(folder.resolve("keys.yaml"), keys(0));
        String[] settings = {
            HEAP,
            Node.rules("identity: {api-keys: {file: '" + keys + "'}}\nrules: [{name: all, limits: 9/h}]"),
            "sluice.trusted-proxies=127.0.0.1",
            "sluice.state-dir=" + folder.resolve("state")
        };
        Node node = run(new Node(settings)).ready();
        assertThat(node.get("/data", "X-Api-Key: key0").body()).contains("c0");
        fillWithCounters(node);
        double counters = node.metric("sluice_counters");

        Files.writeString(keys, keys(1));
        Child.eventually(() -> node.child().output().matches("(?s).*(Reloaded|Keeping the old) .*"));
        assertThat(node.child().output()).contains("Reloaded");
        assertThat(node.get("/data", "X-Api-Key: key0").body()).doesNotContain("c0");
        node.stop("TERM");
        assertThat(run(new Node(settings)).ready().metric("sluice_counters")).isEqualTo(counters);
    }

    @Test
    void asManyRulesAsFitCanBeScrapedShownAndEdited(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("rules.yaml"), rules(15_000));
        Node node = run(new Node(HEAP, "sluice.rules=" + file, "sluice.trusted-proxies=127.0.0.1", Admin.TOKEN))
                .ready();
        fillWithCounters(node);
        for (int edit = 1; edit <= 2; edit++) {
            int count = 15_000 - edit;
            Files.writeString(file, rules(count));
            Child.eventually(() -> node.get("/q/metrics").body().contains("rule-9999")
                    && new Admin(node).get("rules").getJsonArray("rules").size() == count + 1);
        }
        assertThat(node.child().output()).contains("leaves counters").doesNotContain("OutOfMemory");
    }

    @Test
    void moreRulesAreRefusedClearly() {
        Child node = run(new Node(HEAP, Node.rules(rules(50_000)))).child();
        assertThat(node.exitCode()).isEqualTo(1);
        assertThat(node.output()).contains("raise -Xmx").doesNotContain("OutOfMemory");
    }
}
