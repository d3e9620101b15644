package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.Prices;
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

/** A rules file is refused with lines and causes, or else it can decide. A limit survives being written and read again. */
public final class RulesFuzzer implements Fuzzer {
    private static final Request REQUEST =
            new Request().set("client", "ana").set("ip", "203.0.113.7").describing("GET", "/a/b?c=d", "e.example");
    private static final Request CALL =
            REQUEST.with(Request.MODEL, "large-1").sized(new Request.Tokens(30, 100, false));

    @Override
    public List<String> seeds() {
        return List.of(
                "10/s burst 20",
                Fuzzer.utf8("{ignore-case: [client], rules: [{name: 名前, match: {path: /" + "Σ".repeat(3_000)
                        + ", client: Привет}, limits: 1/s}]}"),
                "1_000 per 2 weeks",
                "$1,000.50/month",
                "$0.000001/s burst $2",
                valid("""
ignore-accents: [basic.user]
prices:
- {match: {body.model: "large-*"}, input: $3, cached: 0.30, cache-write: 3.75, output: 1_500}
- {input: 0, output: 0.000001}
rules:
- {name: a, cost: price, algorithm: fixed-window, limits: $500/month, overrides: [{match: {client: bo}, limits: $1.50/day}]}
- {name: b, cost: tokens, per: [client, body.model], limits: 4000/minute, estimate: 9}
- {name: c, per: route, match: {tier: {absent: true}}, limits: 9/s}
"""),
                valid("""
rules:
- {name: a, per: global, algorithm: in-flight, limits: auto, except: {path: /poll}, queue: {wait: 5s, size: 50}}
- {name: b, per: basic.user, limits: 5/15m, count-unless: {status: 3xx, sets-cookie: "id*"}}
- {name: c, per: cookie.id, limits: 5/15m, count-when: [{status: [401, 5xx]}, {location: "*/login?error"}]}
"""),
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

    /** A seed that is refused would never reach a decision. */
    private static String valid(String rules) {
        assertThat(RuleSetReader.parse(rules).rules()).isNotEmpty();
        return rules;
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
            survivesBeingWritten(text, algorithm, false);
            survivesBeingWritten(text, algorithm, true);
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

    private static void survivesBeingWritten(String text, Algorithm algorithm, boolean money) {
        try {
            Limit limit = Quantities.limit(text, algorithm, money);
            String written = money ? limit.describe(Prices::format) : limit.toString();
            assertThat(assertDoesNotThrow(() -> Quantities.limit(written, algorithm, money)))
                    .isEqualTo(limit);
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
    }

    private static void decide(RuleSet rules) {
        Clock clock = new ManualClock(20_000 * Micros.DAY);
        Limiter limiter = new Limiter(rules, new MemoryStore(clock, 1 << 20), clock, new Limiter.Options(null, 0, 0));
        try {
            for (Request request : List.of(REQUEST, REQUEST, CALL, CALL)) {
                assertThat(limiter.decide(request, Asking.AT_ONCE).join().readings())
                        .allMatch(reading ->
                                reading.remaining() <= reading.limit().burst());
            }
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
    }
}
