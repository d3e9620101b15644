package dev.sluice.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.OverrideReader;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BansTest {
    private static final String RULES = """
            rules:
              - {name: account, match: {path: /login}, limits: 1/day}
              - {name: other, match: {path: /other}, limits: 0/s}
              - {name: ban, per: ip, limits: [1/15m, 3/day], count-when: {refused-by: account}, status: 403%s}
            """;

    private final ManualClock clock = new ManualClock(Charges.START);
    private Limiter limiter = limiter(RULES.formatted(""));

    private Limiter limiter(String rules) {
        return new Limiter(
                RuleSetReader.parse(rules), new MemoryStore(clock, 1 << 20), clock, new Limiter.Options(null, 10, 10));
    }

    private static Request request(String path) {
        return new Request().set("client", "ana").set("ip", "203.0.113.7").set("path", path);
    }

    private Decision ask(String path) {
        return limiter.decide(request(path), Asking.IN_TURN).join();
    }

    @Test
    void aRefusalStartsABanThatGrowsOnlyWithFurtherOffences() {
        assertThat(ask("/login").allowed()).isTrue();
        for (int offence = 1; offence <= 2; offence++) {
            assertThat(ask("/login").allowed()).isFalse();
            assertThat(ask("/").waitMicros()).isEqualTo(15 * Micros.MINUTE);
            clock.advance(15 * Micros.MINUTE - 1);
            assertThat(ask("/login").allowed()).isFalse();
            assertThat(ask("/").refusing().rule().name()).isEqualTo("ban");
            clock.advance(1);
            assertThat(ask("/").allowed()).isTrue();
        }

        assertThat(ask("/login").allowed()).isFalse();
        assertThat(ask("/").waitMicros()).isEqualTo(Micros.DAY - 30 * Micros.MINUTE);
    }

    @Test
    void theRefusalThatStartsABanHasItsWaitAtEveryEntryPoint() {
        List<Function<Request, Decision>> entries = List.of(
                request -> limiter.decideNow(request),
                request -> limiter.decide(request, Asking.waiting(Micros.MILLI)).join(),
                request -> limiter.decide(request, Asking.withPermit(0, true)).join(),
                request -> limiter.decide(request, Asking.AS_GATEWAY).join(),
                request -> limiter.decideTogether(List.of(request)).join().overall());
        for (Function<Request, Decision> entry : entries) {
            limiter = limiter(RULES.formatted("").replace("1/day}", "1/minute}"));
            assertThat(entry.apply(request("/login")).allowed()).isTrue();
            assertThat(entry.apply(request("/login")).waitMicros()).isEqualTo(15 * Micros.MINUTE);
        }
    }

    @Test
    void peeksAdmissionsAndTheRefusalsOfOtherRulesBanNobody() {
        ask("/login");
        ask("/other");
        assertThat(limiter.decide(request("/login").copy().in(Mode.PEEK), Asking.AT_ONCE)
                        .join()
                        .allowed())
                .isFalse();
        limiter.decide(request("/").copy().in(Mode.FORCE).costing(5), Asking.AT_ONCE)
                .join();
        limiter.holds().open(ask("/")).settle(7L, 401).join();

        assertThat(ask("/").allowed()).isTrue();
        assertThat(ask("/").readings()).as("a ban is no allowance").isEmpty();
    }

    @Test
    void aResetLiftsABan() {
        ask("/login");
        ask("/login");
        limiter.inspector()
                .reset(limiter.inspector().charge("ban", request("/")))
                .join();
        assertThat(ask("/").allowed()).isTrue();
    }

    @Test
    void aShadowBanCountsWhatItWouldHaveRefused() {
        limiter = limiter(RULES.formatted(", shadow: true"));
        ask("/login");
        ask("/login");

        assertThat(ask("/").allowed()).isTrue();
        assertThat(limiter.statistics().byRule().get("ban").count(Outcome.SHADOW_REFUSED))
                .isEqualTo(1);
    }

    @Test
    void unknownRulesAreNamedInTheOrderOfTheFile() {
        assertThatThrownBy(() -> RuleSetReader.parse(
                        "rules: [{name: ban, limits: 1/h, count-when: {refused-by: [e, b, d, a, c]}}]"))
                .hasMessageMatching("(?s).*\"e\".*\"b\".*\"d\".*\"a\".*\"c\".*");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            count-when: {refused-by: nobody}            | no rule is named "nobody"
            count-when: {refused-by: ban}               | its own refusals
            count-when: {refused-by: a, status: 401}    | either an outcome or "refused-by"
            count-when: {refused-by: a}, cost: 2        | cost does not go with refused-by
            count-when: {refused-by: a}, sync: lease    | lease does not go with refused-by
            """)
    void aBanThatCannotWorkIsAMistake(String keys, String cause) {
        assertThatThrownBy(() ->
                        RuleSetReader.parse("rules: [{name: ban, limits: 1/h, " + keys + "}, {name: a, limits: 1/s}]"))
                .hasMessageContaining(cause);
    }

    @Test
    void aBlockHasAWaitOnlyIfTheRequestCanFitOnceItsOverridesHaveEnded() {
        RuleSet rules = limiter.rules();
        BiFunction<String, Long, RuleSet.Addition> block = (rule, hours) -> OverrideReader.read(
                        rules, rule, Map.of("match", Map.of("client", "ana"), "limits", "0/s"))
                .until(clock.wallMicros() + hours * Micros.HOUR);
        limiter.reload(
                rules.with(List.of(block.apply("account", 1L), block.apply("account", 2L), block.apply("other", 1L))));

        assertThat(ask("/login").waitMicros()).isEqualTo(2 * Micros.HOUR);
        assertThat(ask("/other").waitMicros()).isEqualTo(Micros.NEVER);
    }
}
