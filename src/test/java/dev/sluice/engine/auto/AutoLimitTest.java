package dev.sluice.engine.auto;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.engine.Asking;
import dev.sluice.engine.Explainer;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.Problem;
import dev.sluice.rules.Response;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.server.explain.ExplanationJson;
import dev.sluice.server.explain.ExplanationText;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AutoLimitTest {
    private static final String AUTO = "{name: auto, per: global, algorithm: in-flight, limits: auto%s}";

    private final ManualClock clock = new ManualClock(Charges.START);
    private final MemoryStore memory = new MemoryStore(clock, 1 << 24);
    private Limiter limiter;

    private void start(RuleSet rules) {
        limiter = new Limiter(rules, memory, clock, new Limiter.Options(null, 0, 10_000));
    }

    private static RuleSet rules(String autoKeys, String others) {
        return RuleSetReader.parse("rules: [" + AUTO.formatted(autoKeys) + others + "]");
    }

    private AutoLimit auto() {
        return limiter.autoLimits().get("auto");
    }

    private CompletableFuture<Decision> ask(String client) {
        return limiter.decide(new Request().set(Request.CLIENT, client), Asking.IN_TURN);
    }

    /** Answers the request after this long, once it has been admitted. */
    private CompletableFuture<Decision> send(String client, long millis) {
        return ask(client).thenApply(decision -> {
            if (decision.allowed()) {
                Hold hold = limiter.holds().open(decision);
                clock.schedule(
                        millis * Micros.MILLI,
                        () -> hold.report(Response.of(200), null).join());
            }
            return decision;
        });
    }

    /** Sends a request of 20 ms every 10 ms, and returns how many of them were refused. */
    private long sendPolitely(int requests) {
        List<CompletableFuture<Decision>> all = new ArrayList<>();
        for (int i = 0; i < requests; i++) {
            all.add(send("polite", 20));
            clock.advance(10 * Micros.MILLI);
        }
        return all.stream()
                .filter(answer -> answer.isDone() && !answer.join().allowed())
                .count();
    }

    /** Closes the limit, with a surge of requests that are not answered. */
    private void pileUp() {
        sendPolitely(500);
        for (int i = 0; i < 1_000 && auto().limit() == Limit.MAX_COUNT; i++) {
            var unused = send("greedy", 3_600_000);
            clock.advance(2 * Micros.MILLI);
        }
        assertThat(auto().limit()).isEqualTo(auto().inFlight());
    }

    @Test
    void anAdmissionShowsInNoHeaderAndTouchesNoStore() {
        start(CodeRule.ofService(List.of("auto"), List.of()));
        Decision decision = ask("a").join();
        assertThat(decision.allowed()).isTrue();
        assertThat(decision.readings()).isEmpty();
        assertThat(memory.counters()).isZero();
        assertThat(auto().inFlight()).isEqualTo(1);
        Hold hold = limiter.holds().open(decision);
        hold.report(Response.of(101), null).join();
        assertThat(auto().inFlight()).as("once the response has begun").isZero();
        hold.release().join();
        assertThat(auto().inFlight()).isZero();
    }

    @Test
    void aRequestThatAnotherRuleRefusesKeepsNoSlot() {
        start(CodeRule.ofService(List.of("1/minute", " Auto"), List.of()));
        assertThat(ask("a").join().allowed()).isTrue();
        assertThat(Problem.of(ask("a").join()).status()).isEqualTo(429);
        assertThat(auto().inFlight()).isEqualTo(1);
    }

    @Test
    void aRefusalIsA503AndIsChargedToNoOtherRule() {
        start(rules(", queue: {wait: 100ms}", ", {name: own, match: {client: a}, limits: 5/hour}"));
        pileUp();
        CompletableFuture<Decision> waiting = ask("a");
        clock.advance(200 * Micros.MILLI);
        assertThat(Problem.of(waiting.getNow(null)).status()).isEqualTo(503);
        assertThat(Micros.ceilSeconds(waiting.join().waitMicros())).isEqualTo(1);
        assertThat(limiter.inspector()
                        .usage(new Request().set(Request.CLIENT, "a"))
                        .join()
                        .readings())
                .extracting(Reading::remaining)
                .containsExactly(5L);
    }

    @Test
    void requestsThatNeverEndDoNotKeepOthersOut() {
        start(rules("", ""));
        pileUp();
        assertThat(sendPolitely(1_000)).isZero();
        assertThat(auto().limit()).isEqualTo(Limit.MAX_COUNT);
        assertThat(limiter.waiting()).isZero();
    }

    @Test
    void startingBeforeABusyBackendThatIsOnlySlowRefusesNothing() {
        start(rules("", ""));
        List<CompletableFuture<Decision>> all = new ArrayList<>();
        for (int i = 0; i < 10_000; i++) {
            all.add(send("client " + i % 50, 2_000));
            clock.advance(2_500);
        }
        clock.advance(Micros.MINUTE);
        assertThat(all)
                .allMatch(answer -> answer.getNow(null).allowed()
                        && answer.join().readings().isEmpty());
    }

    @Test
    void waitersAreAdmittedManyAtATimeWhenAnotherRuleIsInASlowStore() {
        Store slow = new Store() {
            @Override
            public CompletableFuture<Decision> decide(List<Charge> charges, Mode mode) {
                CompletableFuture<Decision> later = new CompletableFuture<>();
                clock.schedule(5 * Micros.MILLI, () -> later.complete(memory.decideNow(charges, mode)));
                return later;
            }

            @Override
            public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
                return memory.settle(receipt, cost);
            }

            @Override
            public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
                return memory.reset(spec, key);
            }

            @Override
            public void configure(List<CounterSpec> specs) {
                memory.configure(specs);
            }
        };
        limiter = new Limiter(
                rules("", ", {name: own, limits: 100/s}"), slow, clock, new Limiter.Options(null, 0, 10_000));
        List<CompletableFuture<Decision>> all = new ArrayList<>();
        // The store's round trip allows 200 requests a second if they go one by one.
        for (int i = 0; i < 20_000; i++) {
            all.add(send("client " + i % 50, 100));
            clock.advance(Micros.MILLI);
        }
        clock.advance(Micros.MINUTE);
        assertThat(all).allMatch(answer -> answer.getNow(null).allowed());
        assertThat(auto().inFlight()).isZero();
    }

    @Test
    void theLimitAndItsSlotsOutliveAnEditAndShowInAnExplanation() {
        start(rules("", ""));
        pileUp();
        int limit = auto().limit();
        limiter.reload(rules(", message: Busy", ""));
        assertThat(ExplanationText.lines(
                        new Explainer(limiter).explain(Request.EMPTY).join()))
                .contains("  limits: auto, now " + limit + " at once", "Refused by auto with 503: Busy");
        clock.advance(2 * Micros.HOUR);
        assertThat(auto().inFlight()).isZero();
    }

    @Test
    void anOpenLimitHasNoCountInAnExplanation() {
        start(rules("", ""));
        JsonNode limit = ExplanationJson.of(
                        new Explainer(limiter).explain(Request.EMPTY).join())
                .at("/rules/0/limits/0");
        assertThat(limit.get("limit").asText()).isEqualTo("auto, now open");
        assertThat(List.of(limit.get("count"), limit.get("burst"), limit.get("remaining")))
                .allMatch(JsonNode::isNull);
    }

    @Test
    void callersThatMayNeverEndTheirRequestGetNoSlot() {
        start(rules("", ""));
        assertThat(limiter.decideNow(Request.EMPTY).receipts()).isEmpty();
        Stream.of(Asking.AT_ONCE, Asking.AS_GATEWAY, Asking.withPermit(1, true), Asking.waiting(1))
                .forEach(how -> assertThat(
                                limiter.decide(Request.EMPTY, how).join().allowed())
                        .isTrue());
        limiter.decideTogether(List.of(Request.EMPTY)).join();
        limiter.decide(new Request().set(Request.LISTENER, "db"), Asking.IN_TURN)
                .join();
        assertThat(auto().inFlight()).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limits: auto                                                          | needs algorithm: in-flight and per: global
            limits: auto, algorithm: in-flight                                    | needs algorithm: in-flight and per: global
            limits: auto, algorithm: in-flight, per: global, cost: 2              | cost does not go with limits: auto
            limits: auto, algorithm: in-flight, per: global, shadow: true         | shadow does not go with limits: auto
            limits: auto, algorithm: in-flight, per: global, overrides: [{match: {client: a}, limits: 1}] | overrides
            """)
    void aRuleThatCannotBeAutomaticIsAMistake(String keys, String cause) {
        assertThatThrownBy(() -> RuleSetReader.parse("rules: [{name: a, " + keys + "}]"))
                .hasMessageContaining(cause);
    }
}
