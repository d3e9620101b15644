package dev.sluice.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.MostRefused;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LimiterTest {
    private final ManualClock clock = new ManualClock(Charges.START);

    private Limiter limiter(String rules) {
        return new Limiter(
                RuleSetReader.parse(rules), new MemoryStore(clock, 1 << 20), clock, new Limiter.Options("asia", 4, 0));
    }

    private static Decision ask(Limiter limiter, String client) {
        return limiter.decide(Request.EMPTY.with("client", client), Asking.AT_ONCE)
                .join();
    }

    private static List<Long> counts(Limiter limiter, String rule) {
        return Stream.of(Outcome.ALLOWED, Outcome.REFUSED, Outcome.SHADOW_REFUSED)
                .map(limiter.statistics().byRule().get(rule)::count)
                .toList();
    }

    @Test
    void aShadowRuleReportsButNeverRefusesOrFails() {
        Limiter limiter = limiter(
                "rules: [{name: real, limits: 3/m}, {name: trial, limits: 1/m, shadow: true, max-counters: 1}]");
        assertThat(Stream.of("ana", "ana", "ana", "ana", "ben")
                        .map(client -> ask(limiter, client).allowed()))
                .containsExactly(true, true, true, false, true);
        assertThat(counts(limiter, "real")).containsExactly(4L, 1L, 0L);
        assertThat(counts(limiter, "trial")).containsExactly(1L, 0L, 2L);
        assertThat(ask(limiter, "ben").receipts()).hasSize(1);
    }

    @Test
    void theRuleWithTheLongestWaitIsTheOneThatRefuses() {
        Limiter limiter =
                limiter("rules: [{name: short, limits: 1/s}, {name: long, limits: 1/m}, {name: roomy, limits: 9/h}]");
        ask(limiter, "ana");
        Decision refusal = ask(limiter, "ana");
        assertThat(refusal.refusing().rule().name()).isEqualTo("long");
        assertThat(refusal.waitMicros()).isEqualTo(Micros.MINUTE);
        assertThat(counts(limiter, "roomy")).containsExactly(1L, 0L, 0L);
    }

    @Test
    void theRegionIsThisNodes() {
        Limiter limiter = limiter("rules: [{name: r, limits: 0/s, match: {region: asia}}]");
        assertThat(limiter.decide(Request.EMPTY.with("region", "europe"), Asking.AT_ONCE)
                        .join()
                        .allowed())
                .isFalse();
    }

    @Test
    void theMostRefusedClientStandsOutOfAFlood() {
        Limiter limiter = limiter("rules: [{name: r, limits: 0/s}]");
        for (int i = 0; i < 10_000; i++) {
            ask(limiter, i % 3 == 0 ? "mallory" : "c" + i);
        }
        List<MostRefused.Refused> top =
                limiter.statistics().byRule().get("r").mostRefused().top(100);
        assertThat(top).hasSizeLessThanOrEqualTo(4);
        assertThat(top.get(0).identity()).isEqualTo(Map.of("client", "mallory"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tenant",
                "[tenant, user]",
                "[api, tenant]",
                "[region, tenant, path]",
                "query.key",
                "[client, tenant]"
            })
    void aRequestWithoutTheAttributesOfAPartyIsCountedByItsAddress(String per) {
        Limiter limiter = limiter("rules: [{name: r, per: " + per + ", limits: 1/m}]");
        Request request = Request.EMPTY.with("api", "login").with("path", "/login");
        assertThat(Stream.of("192.0.2.1", "192.0.2.1", "192.0.2.2", null, null)
                        .map(ip -> limiter.decide(request.with("ip", ip), Asking.AT_ONCE)
                                .join()
                                .allowed()))
                .containsExactly(true, false, true, true, false);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tier", "api", "[host, path, method]", "domain", "listener", "[org, user]"})
    void aPoolOrAPartyThatIsNamedSpansAddresses(String per) {
        Limiter limiter = limiter("rules: [{name: r, per: " + per + ", limits: 1/m}]");
        assertThat(Stream.of("192.0.2.1", "192.0.2.2")
                        .map(ip -> limiter.decide(
                                        Request.EMPTY.with("org", "acme").with("ip", ip), Asking.AT_ONCE)
                                .join()
                                .allowed()))
                .containsExactly(true, false);
    }
}
