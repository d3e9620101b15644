package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.stream.IntStream;

/** A rules file is refused with lines and causes, or else it can decide. A limit survives being written and read again. */
public final class RulesFuzzer implements Fuzzer {
    private static final Request REQUEST =
            new Request().set("client", "ana").set("ip", "203.0.113.7").describing("GET", "/a/b?c=d", "e.example");

    @Override
    public List<String> seeds() {
        return List.of(
                "10/s burst 20",
                Fuzzer.utf8("{ignore-case: [client], rules: [{name: 名前, match: {path: /" + "Σ".repeat(3_000)
                        + ", client: Привет}, limits: 1/s}]}"),
                "1_000 per 2 weeks",
                """
                headers: {t: {header: X-T, from: anyone}}
                ignore-case: [client]
                errors: openai
                cors: {origins: "https://*.example"}
                tiers: [{name: pro, match: {client: [ana, "b*"]}, priority: 1}]
                rules:
                - {name: a, match: &m {path: "/{o}/**"}, except: {ip: 10.0.0.0/8}, per: [o, ip/24/48], limits: [2/s, 9/h], queue: {wait: 1s, size: 2}}
                - {name: b, match: *m, algorithm: fixed-window, limits: 5/month, resets: {zone: Europe/Paris, day: {from: t}}, notify-at: 80%}
                - {name: c, algorithm: token-bucket, limits: 1/s burst 3, cost: reported, estimate: 2, overrides: [{match: {tier: pro}, cost: 4}]}
                - {name: d, algorithm: in-flight, limits: 2, timeout: 5s, status: 503, message: busy, max-counters: 9}
                - {name: e, limits: 1/15m, count-when: {refused-by: a}}
                tests: [{request: {path: /a, cost: 2}, meets: [a], admits: 1}]
                """,
                "{\"rules\": [{\"name\": \"a\", \"limits\": \"0/s\", \"shadow\": true, \"sync\": \"lease\", \"overdraft\": 1}]}");
    }

    /** A few bytes can be a whole rule, which is compiled and then asked. */
    @Override
    public long nanosPerByte() {
        return 10_000;
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, UTF_8);
        for (Algorithm algorithm : Algorithm.values()) {
            try {
                Limit limit = Quantities.limit(text, algorithm, false);
                assertThat(assertDoesNotThrow(() -> Quantities.limit(limit.toString(), algorithm, false)))
                        .isEqualTo(limit);
            } catch (BadInputException refused) {
                assertThat(refused.getMessage()).isNotBlank();
            }
        }
        try {
            // An identity names files, and a fuzzer must not read whichever it makes up.
            if (!text.contains("identity")) {
                decide(RuleSetReader.parse(text));
            }
        } catch (InvalidRulesException refused) {
            assertThat(refused.mistakes()).isNotEmpty().allMatch(mistake -> mistake.matches("rules:\\d+: .+"));
        }
    }

    private static void decide(RuleSet rules) {
        Clock clock = new ManualClock(20_000 * Micros.DAY);
        Limiter limiter = new Limiter(rules, new MemoryStore(clock, 1 << 20), clock, new Limiter.Options(null, 0, 0));
        try {
            IntStream.range(0, 3)
                    .forEach(i -> limiter.decide(REQUEST, Asking.AT_ONCE).join());
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
    }
}
