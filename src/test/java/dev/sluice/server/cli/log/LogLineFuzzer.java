package dev.sluice.server.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Micros;
import java.util.List;

/** A line of a log becomes a request at a plausible time, or is skipped with a cause. */
public final class LogLineFuzzer implements Fuzzer {
    private final RuleSet rules =
            RuleSetReader.parse("{headers: {agent: User-Agent}, rules: [{name: r, per: agent, limits: 1/s}]}");
    private final LogFormat format =
            new LogFormat(new TrustedProxies(new AddressRanges(List.of("10.0.0.0/8"))), rules.attributes());

    @Override
    public List<String> seeds() {
        return List.of(
                "shop.example 192.0.2.1, 10.0.0.1 - ana [17/May/2026:10:05:03 +0200] \"GET /a\\xC3\\xA9 HTTP/1.1\" 200 1 \"-\" \"curl\"",
                "May 17 10:05:03 lb haproxy[1]: 192.0.2.1:5 [17/May/2026:10:05:03.123] in out/a 0/0/1/2/3 200 9 - - ---- 1/1/0/0/0 0/0 \"GET / HTTP/1.1\"",
                "[2026-05-17T10:05:03.100Z] \"GET / HTTP/1.1\" 200 - 0 9 3 2 \"192.0.2.1\" \"curl\" \"id\" \"a.example\" \"10.0.0.2:80\"",
                "https 2026-05-17T10:05:03.1Z app/lb 192.0.2.1:5 10.0.0.2:80 0.1 0.2 0.3 200 200 1 2 \"GET https://a.example:443/ HTTP/1.1\" \"curl\"",
                "{\"ts\": 1.7e9, \"status\": 200, \"request\": {\"remote_ip\": \"192.0.2.1\", \"uri\": \"/\", \"headers\": {\"User-Agent\": [\"curl\"]}}}",
                "{\"time\": 1.7e94444444444}",
                Fuzzer.utf8("192.0.2.1 - 名前 [17/May/2026:10:05:03 +0200] \"GET /" + "Σ".repeat(3_000)
                        + " HTTP/1.1\" 200 1"),
                "{\"ClientHost\": \"192.0.2.1\", \"RequestPath\": \"/\", \"StartUTC\": \"2026-05-17T10:05:03Z\", \"DownstreamStatus\": 200}",
                "{\"time\": 1431857109, \"client\": \"a\", \"cost\": 2, \"mode\": \"peek\", \"rules\": [\"r\"], \"attributes\": {\"t\": 1}, \"durationMs\": 3, \"refusedBy\": null}",
                "{\"log\": \"192.0.2.1 - - [17/May/2026:10:05:03 +0000] \\\"GET / HTTP/1.1\\\" 200 1\\n\", \"stream\": \"stdout\"}");
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, UTF_8).lines().findFirst().orElse("").strip();
        try {
            if (!text.isEmpty()) {
                LogLine line = format.read(1, text);
                assertThat(line.timeMicros()).isBetween(0L, 231 * 366 * Micros.DAY);
                assertThat(line.request(rules).cost()).isBetween(0L, Limit.MAX_COUNT);
            }
        } catch (BadInputException skipped) {
            assertThat(skipped.getMessage()).isNotBlank();
        }
    }
}
