package dev.sluice.server.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Explainer;
import dev.sluice.engine.Explanation;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.RefusedRequest;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.OverrideReader;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Holds explanations, also those of remembered refusals, to the real requests that follow them. */
class ExplanationsTest {
    private static final Map<String, List<String>> VALUES = new TreeMap<>(Map.of(
            "client", List.of("ana", "ben"),
            "ip", List.of("203.0.113.7", "2001:db8::1", "2001:db8::2"),
            "method", List.of("GET", "POST"),
            "path", List.of("/login", "/LOGIN", "/orgs/Acme/x", "/reports/export", "/login//..", "/v1/messages"),
            "tenant", List.of("red", "blue"),
            "type", List.of("application/json"),
            "body.username", List.of("ana", "ben")));

    private static final List<String> MATCHES = List.of(
            "{client: ana}",
            "{client: '*'}",
            "{ip: '2001:db8::1'}",
            "{ip: 203.0.113.0/24}",
            "{method: POST}",
            "{path: /login}",
            "{path: /login, method: POST}",
            "{tenant: red}",
            "{tier: gold}",
            "{client: ben, tenant: '*'}");

    private static <T> T any(Random random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static RuleSet rules(Random random) {
        if (random.nextInt(4) == 0) {
            return RuleSetReader.load(
                    Path.of("docs/examples", any(random, List.of("login", "saas-plans", "llm-tokens")) + ".yaml"));
        }
        StringBuilder file =
                new StringBuilder("attributes: [tenant]\ntiers: [{name: gold, match: {tenant: blue}}]\nrules:\n");
        for (int i = 0; i < 1 + random.nextInt(4); i++) {
            file.append("- {name: r")
                    .append(i)
                    .append(", limits: ")
                    .append(1 + random.nextInt(5))
                    .append("/minute, ")
                    .append(any(
                            random,
                            List.of(
                                    "",
                                    "",
                                    "match: " + any(random, MATCHES) + ", ",
                                    "except: " + any(random, MATCHES) + ", ")))
                    .append("per: ")
                    .append(any(
                            random,
                            List.of(
                                    "client",
                                    "client",
                                    "ip",
                                    "ip/24",
                                    "[client, ip]",
                                    "tenant",
                                    "[tenant, method]",
                                    "global")))
                    .append(any(
                            random,
                            List.of(
                                    "",
                                    "",
                                    ", shadow: true",
                                    ", algorithm: token-bucket",
                                    ", algorithm: fixed-window",
                                    ", cost: 2")))
                    .append(
                            random.nextBoolean()
                                    ? ""
                                    : ", overrides: [{match: " + any(random, MATCHES) + ", "
                                            + any(random, List.of("limits: 0/s", "limits: unlimited", "cost: 3"))
                                            + "}]")
                    .append("}\n");
        }
        return RuleSetReader.parse(file.append(any(
                        random,
                        List.of(
                                "",
                                "- {name: org, match: {path: '/orgs/{org}/**'}, per: org, limits: 2/minute, overrides: [{match: {org: Acme}, limits: 1/minute}]}",
                                "- {name: ban, per: ip, limits: 1/2m, count-when: {refused-by: r0}}")))
                .toString());
    }

    private static RuleSet overridden(RuleSet rules, Random random) {
        Map<String, Object> definition = Map.of(
                "match",
                Map.of(any(random, List.of("client", "method")), any(random, List.of("ana", "POST"))),
                "limits",
                "0/s");
        String rule = any(
                        random,
                        rules.rules().stream()
                                .filter(each -> !each.metering().inFlight())
                                .toList())
                .name();
        return random.nextBoolean()
                ? rules
                : rules.with(
                        List.of(OverrideReader.read(rules, rule, definition).until(Micros.DAY)));
    }

    @Property(tries = 300, seed = "29")
    void explanationsAndVerdictsAgreeWithTheNextRequest(@ForAll long seed) {
        Random random = new Random(seed);
        ManualClock clock = new ManualClock(0);
        Limiter limiter = new Limiter(
                overridden(rules(random), random),
                new MemoryStore(clock, 1 << 24),
                clock,
                new Limiter.Options(null, 8, 0));
        for (int step = 0; step < 60; step++) {
            clock.advance(200 * Micros.MILLI + random.nextInt(3) * Micros.SECOND);
            Map<String, String> attributes = new TreeMap<>();
            VALUES.forEach((name, values) -> attributes.put(name, random.nextInt(5) == 0 ? "" : any(random, values)));
            Request request = new CounterQuery(attributes).request();
            Explanation explanation = new Explainer(limiter).explain(request).join();
            Decision real = limiter.decide(request, Asking.AT_ONCE).join();

            assertThat(explanation.decision().verdict()).isEqualTo(real.verdict());
            // A real decision has no receipt for a shadow rule, an unlimited request or a ban that is not spent.
            assertThat(explanation.findings().stream()
                            .filter(finding -> finding instanceof Explanation.Hit hit
                                    && hit.charge().isEnforced()
                                    && !hit.charge().isBan())
                            .map(Explanation.Finding::rule))
                    .containsExactlyInAnyOrderElementsOf(real.receipts().stream()
                            .filter(charge -> !charge.isBan())
                            .map(Charge::rule)
                            .toList());
            assertThat(explanation.findings().stream()
                            .map(Explanation.Finding::rule)
                            .distinct())
                    .isEqualTo(limiter.rules().rules());
            if (!real.allowed() && !limiter.rules().hasBans()) {
                assertThat(explanation.decision().refusing().rule())
                        .isEqualTo(real.refusing().rule());
                assertThat(explanation.decision().waitMicros()).isEqualTo(real.waitMicros());
            }
            if (!real.allowed()
                    && request.otherReadings().isEmpty()
                    && !limiter.rules().caseMatters(request)) {
                RefusedRequest remembered = RefusedRequest.search(
                                limiter.refusals().all(), real.refusing().key().toString())
                        .filter(refused ->
                                refused.rule().equals(real.refusing().rule().name()))
                        .findFirst()
                        .orElseThrow();
                assertThat(new Explainer(limiter)
                                .explain(remembered)
                                .join()
                                .decision()
                                .waitMicros())
                        .isEqualTo(real.waitMicros());
            }
        }
    }
}
