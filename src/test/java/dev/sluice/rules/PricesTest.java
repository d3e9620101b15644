package dev.sluice.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.Explainer;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charges;
import dev.sluice.rules.file.OverrideReader;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.server.explain.ExplanationText;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PricesTest {
    private static final String PRICES = """
            prices:
              - {match: {body.model: "large-*"}, input: 3, cached: 0.30, cache-write: 3.75, output: $15}
              - {match: {body.model: [small, large-a]}, input: 0.000001, output: 20}
            """;

    private static RuleSet rules(String rule) {
        return RuleSetReader.parse(PRICES + "rules:\n- {name: budget, " + rule + "}");
    }

    private static Request call(String model) {
        return Request.EMPTY.copy().set(Request.MODEL, model).sized(new Request.Tokens(100, 10, false));
    }

    @ParameterizedTest
    @CsvSource({
        "large-a, 1000, 100, 10, 1, 3083",
        "small, 1, 1, 1, 0, 1",
        "small, 0, 0, 0, 0, 0",
        "small, 1000000, 0, 1, 0, 2",
        "unlisted, 1, 0, 0, 1, 23",
        "small, 0, 0, 0, 9000000000000, 1000000000"
    })
    void theFirstMatchWeighsTheTokensAndACallIsRoundedUp(
            String model, long input, long cached, long written, long output, long millionths) {
        Metering metering = rules("cost: price, limits: $1/hour").rule("budget").metering();

        assertThat(metering.costOf(new TokenUsage(input, cached, written, output), call(model)))
                .isEqualTo(millionths);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            algorithm: fixed-window, limits: "$1,000,000/month" | $1000000/month
            limits: $12.5 per day                               | $12.50/1d
            algorithm: token-bucket, limits: $0.003/s burst $2  | $0.003/1s burst $2
            """)
    void peopleSeeDollars(String terms, String shown) {
        Rule rule = rules("cost: price, " + terms).rule("budget");

        assertThat(rule.describe(rule.limits())).isEqualTo(shown);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cost: price, limits: 500/day                                 | with a dollar sign
            cost: tokens, limits: $500/day                               | needs cost: price
            cost: price, limits: $1001/day                               | without algorithm: fixed-window
            cost: price, algorithm: fixed-window, limits: $1000001/month | to $1000000
            cost: price, limits: $0.0000001/day                          | six decimals
            """)
    void aMistakeIsNamed(String rule, String cause) {
        assertThatThrownBy(() -> rules(rule)).hasMessageContaining(cause);
    }

    @Test
    void aRuleNeedsPricesAndAPriceNeedsBothSides() {
        assertThatThrownBy(() -> RuleSetReader.parse("rules: [{name: a, cost: price, limits: $1/day}]"))
                .hasMessageContaining("needs a list of prices");
        assertThatThrownBy(() -> RuleSetReader.parse("{prices: [{input: 1}], rules: [{name: a, limits: 1/s}]}"))
                .hasMessageContaining("needs \"output\"");
    }

    @ParameterizedTest
    @CsvSource({"tokens, 9/s", "price, $9/s"})
    void aPlainCostInAnOverrideIsAMistakeUnlessItWasStoredEarlier(String cost, String limit) {
        String rule = "cost: " + cost + ", limits: " + limit;
        Map<String, Object> override = Map.of("match", Map.of("client", "ana"), "cost", 10);

        assertThat(rules(rule + ", overrides: [{match: {client: ana}, cost: 10}]")
                        .warnings())
                .singleElement()
                .matches(warning -> warning.typo() && warning.text().contains("prices"));
        assertThatThrownBy(() -> OverrideReader.checkNew(rules(rule), "budget", override))
                .hasMessageContaining("prices");
        assertThat(OverrideReader.read(rules(rule), "budget", override).change().cost())
                .isEqualTo(10);
    }

    @Test
    void aModelWithoutAPriceIsRefusedAndExplainedInDollars() {
        ManualClock clock = new ManualClock(Charges.START);
        Limiter limiter = new Limiter(
                rules("cost: price, limits: $12.50/day"),
                new MemoryStore(clock, 1 << 20),
                clock,
                new Limiter.Options(null, 0, 0));
        Function<Request, List<String>> explain = request ->
                ExplanationText.lines(new Explainer(limiter).explain(request).join());

        assertThat(explain.apply(call("large-a")))
                .contains("  limits: $12.50/1d ($12.50 left)", "  cost: $0.00045", "Admitted.");
        assertThat(List.of(call("unlisted"), call(null)))
                .allSatisfy(request ->
                        assertThat(explain.apply(request)).last().asString().contains("403", "no price"));
    }

    @Test
    void nodesHaveTheSameDigestOnlyIfTheyHaveTheSamePrices() {
        String file = PRICES + "rules: [{name: budget, cost: price, limits: $1/day}]";

        assertThat(RuleSetReader.parse(file).digest())
                .isEqualTo(RuleSetReader.parse(file).digest())
                .isNotEqualTo(RuleSetReader.parse(file.replace("$15", "$16")).digest());
    }
}
