package dev.sluice.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.Refusals;
import dev.sluice.engine.stats.RefusedRequest;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RefusalsTest {
    private final ManualClock clock = new ManualClock(0);

    private Limiter limiter(String rules) {
        return new Limiter(
                RuleSetReader.parse(rules), new MemoryStore(clock, 1 << 26), clock, new Limiter.Options(null, 8, 0));
    }

    private static Decision ask(Limiter limiter, String... namesAndValues) {
        Request request = new Request();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            request.set(namesAndValues[i], namesAndValues[i + 1]);
        }
        return limiter.decide(request, Asking.AT_ONCE).join();
    }

    private static List<RefusedRequest> find(Refusals refusals, String text) {
        return RefusedRequest.search(refusals.all(), text).toList();
    }

    @Test
    void aBanIsFoundByTheLatestAccountUntilItsWaitHasPassed() {
        Limiter limiter = limiter("""
                rules:
                  - {name: tries, per: [ip, body.name], limits: 1/minute}
                  - {name: ban, per: ip, limits: 1/hour, count-when: {refused-by: tries}}
                """);
        Stream.of("ben", "ben", "Ána").forEach(name -> ask(limiter, "ip", "203.0.113.7", "body.name", name));

        clock.advance(59 * Micros.MINUTE);
        assertThat(find(limiter.refusals(), "ben")).isEmpty();
        assertThat(find(limiter.refusals(), "ana")).singleElement().satisfies(refused -> {
            assertThat(refused.rule()).isEqualTo("ban");
            assertThat(refused.attributes()).containsEntry("ip", "203.0.113.7");
        });
        clock.advance(Micros.MINUTE);
        assertThat(limiter.refusals().sweep()).isZero();
    }

    @Test
    void aFloodOfShortWaitsKeepsToTheCapAndLeavesALongOne() {
        Limiter limiter =
                limiter("rules: [{name: r, limits: 1/minute, overrides: [{match: {client: ana}, limits: 1/day}]}]");
        Refusals refusals = new Refusals(clock, 100_000);

        Stream.concat(Stream.of("ana"), IntStream.range(0, 5_000).mapToObj(i -> "banana" + i))
                .forEach(name -> {
                    ask(limiter, "client", name);
                    refusals.add(ask(limiter, "client", name), limiter.rules());
                    clock.advance(Micros.MILLI);
                });

        assertThat(refusals.sweep()).isBetween(100, 200);
        assertThat(find(refusals, "ana").get(0).attributes()).containsEntry("client", "ana");
    }

    @Test
    void neitherAPasswordNorACallersKeyIsKept() {
        Limiter limiter = limiter(
                "{attributes: [api-key], rules: [{name: r, match: {body.password: '*', api-key: '*'}, limits: 0/s}]}");
        ask(limiter, "client", "ana", "body.password", "my-pet-hamster", "api-key", "a-long-secret");

        assertThat(find(limiter.refusals(), "my-pet-hamster")).isEmpty();
        assertThat(find(limiter.refusals(), "ana"))
                .singleElement()
                .asString()
                .contains("…ret")
                .doesNotContain("long", "ter#");
    }

    @ParameterizedTest
    @CsvSource({"a-plain-long-secret, 1", "a-listed-long-secret, 2", "gold-a-long-secret, 3"})
    void aCredentialIsNotKeptButItsLimitIsExplained(String key, long limit) {
        Limiter limiter = limiter("""
                headers: {key: X-Api-Key}
                rules:
                  - name: r
                    per: key
                    limits: 1/hour
                    overrides: [{match: {key: a-listed-long-secret}, limits: 2/hour}, {match: {key: "gold-*"}, limits: 3/hour}]
                """);
        IntStream.range(0, 4).forEach(i -> ask(limiter, "key", key));

        RefusedRequest refused = find(limiter.refusals(), key).get(0);

        assertThat(refused.toString()).doesNotContain("long-se");
        assertThat(new Explainer(limiter)
                        .explain(refused)
                        .join()
                        .decision()
                        .refusing()
                        .limits())
                .containsExactly(new Limit(limit, Micros.HOUR));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limits: 1/hour, name: r  | name: r,   limits: "1/hour"                | true
            limits: 1/hour, name: r  | limits: 1/hour, name: r, shadow: true      | false
            limits: 1/hour, name: r  | limits: 1/hour, name: r, except: {api: x}  | false
            limits: 1/hour, name: r, except: {api: [a, b, c, d, e, f, g, h, i, j, k]} | limits: 1/hour, name: r, except: {api: [a, b, c, d, e, f, g, h, i, j, z]} | false
            """)
    void figuresAndDigestsFollowTheWholeRule(String before, String after, boolean same) {
        Limiter limiter = limiter("rules: [{" + before + "}]");
        long digest = limiter.rules().digest();
        ask(limiter, "client", "ana");

        limiter.reload(RuleSetReader.parse("rules: [{" + after + "}]"));

        assertThat(limiter.statistics().byRule().get("r").count(Outcome.ALLOWED))
                .isEqualTo(same ? 1 : 0);
        assertThat(limiter.rules().digest() == digest).isEqualTo(same);
        assertThat(RuleSetReader.parse("ignore-case: [client]\nrules: [{" + before + "}]")
                        .digest())
                .isNotEqualTo(digest);
    }
}
