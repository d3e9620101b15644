package dev.sluice.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.rules.identity.Issuer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packaged program under libfaketime, which moves only its wall clock. */
class WallClockIT extends StartsServers {
    @Test
    void tokensOverridesAndSavedCountersFollowACorrection(@TempDir Path folder) throws Exception {
        Issuer issuer = run(new Issuer());
        String[] settings = {
            Node.rules(issuer.identity() + "rules: [{name: r, limits: 5/hour}]"),
            "sluice.state-dir=" + folder.resolve("state"),
            Admin.TOKEN
        };
        Path offset = Files.writeString(folder.resolve("offset"), "-2h");
        Node node = run(new Node(
                        Map.of(
                                "LD_PRELOAD",
                                Programs.library("faketime/libfaketimeMT.so.1", "libfaketime"),
                                "FAKETIME_TIMESTAMP_FILE",
                                offset.toString(),
                                "FAKETIME_CACHE_DURATION",
                                "1",
                                "FAKETIME_DONT_FAKE_MONOTONIC",
                                "1",
                                "FAKETIME_FORCE_MONOTONIC_FIX",
                                "0"),
                        settings))
                .ready();
        String stale = "Authorization: Bearer "
                + issuer.token(
                        "ES256", Issuer.claims("ana").put("exp", Instant.now().getEpochSecond() - 60));
        assertThat(node.get("/data", stale).body()).contains("ana");
        assertThat(new Admin(node)
                        .override("{'rule': 'r', 'match': {'client': 'cy'}, 'limits': '0/s', 'for': '1h'}")
                        .status())
                .isEqualTo(201);

        Files.move(Files.writeString(folder.resolve("next"), "+0"), offset, StandardCopyOption.ATOMIC_MOVE);
        Child.eventually(
                () -> new Admin(node).get("overrides").getJsonArray("overrides").isEmpty());
        assertThat(node.get("/data", stale).body()).doesNotContain("ana");
        assertThat(IntStream.range(0, 6)
                        .filter(i -> node.check("{'client': 'ben'}").getBoolean("allowed")))
                .hasSize(5);
        node.stop("TERM");

        Node restarted = run(new Node(settings)).ready();
        assertThat(Stream.of("ana", "ben").map(client -> restarted.remaining("{'client': '" + client + "'}")))
                .containsExactly(4L, 0L);
    }
}
