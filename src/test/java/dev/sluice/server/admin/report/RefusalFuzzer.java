package dev.sluice.server.admin.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Explainer;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.RefusedRequest;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.server.explain.ExplanationJson;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import java.util.List;
import java.util.stream.Stream;

/**
 * A refused request travels between the nodes and the dashboard as JSON, which is encrypted in the store. Any text is explained
 * or refused as such JSON, and is never taken for an encrypted message. As a client's name, it survives the journey.
 */
public final class RefusalFuzzer implements Fuzzer {
    private final NameCipher cipher = new NameCipher("open-sesame");
    private final Clock clock = new ManualClock(0);
    private final RuleSet rules = RuleSetReader.parse("""
            rules:
            - {name: a, limits: 1/minute, overrides: [{match: {header.x-api-key: [gold, "test-*"]}, cost: 0}]}
            - {name: b, per: [ip, path], limits: 9/s, overrides: [{match: {ip: 10.0.0.0/8}, limits: unlimited}]}
            """);

    @Override
    public long nanosPerByte() {
        return 3_000;
    }

    @Override
    public List<String> seeds() {
        String genuine = RefusalJson.of(refuse(limiter(), "ana")).encode();
        return Stream.of(
                        genuine,
                        genuine.replace("1970-", "+999999999-"),
                        genuine.replace("\"cost\":null", "\"cost\":9e99"),
                        genuine.replace("192.0.2.1", "192.0.2"),
                        "Zoë \"\0",
                        "not Base64",
                        "AAAA",
                        "A".repeat(20),
                        "A".repeat(60))
                .map(Fuzzer::utf8)
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, UTF_8);
        Limiter limiter = limiter();
        assertThat(cipher.decrypt(text)).isEmpty();
        try {
            var explanation =
                    new Explainer(limiter).explain(RefusalJson.parse(input)).join();
            assertThat(ExplanationJson.of(explanation)).isNotEmpty();
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
        // A name has at most 256 bytes, and a byte that is not UTF-8 becomes three.
        if (input.length <= 80) {
            survivesTheJourney(limiter, "a" + text + "z");
        }
    }

    private void survivesTheJourney(Limiter limiter, String client) {
        RefusedRequest sent = refuse(limiter, client);
        String message = cipher.encrypt(RefusalJson.of(sent).encode());
        RefusedRequest received =
                RefusalJson.parse(cipher.decrypt(message).orElseThrow().getBytes(UTF_8));

        assertThat(RefusedRequest.search(Stream.of(received), client)).containsExactly(sent);
        Decision now = new Explainer(limiter).explain(received).join().decision();
        assertThat(now.refusing().rule().name()).isEqualTo("a");
    }

    private Limiter limiter() {
        return new Limiter(rules, new MemoryStore(clock, 1 << 20), clock, new Limiter.Options(null, 8, 0));
    }

    private static RefusedRequest refuse(Limiter limiter, String client) {
        Request request = new Request()
                .set("client", client)
                .set("ip", "192.0.2.1")
                .set("path", "/a")
                .set("header.x-api-key", "a-secret-of-some-length");
        Stream.of(request, request)
                .forEach(each -> limiter.decide(each.copy(), Asking.AT_ONCE).join());
        return limiter.refusals().all().findFirst().orElseThrow();
    }
}
