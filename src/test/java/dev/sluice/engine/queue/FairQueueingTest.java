package dev.sluice.engine.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.hold.Hold;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FairQueueingTest {
    private static final String TIERS = "tiers: [{name: vip, match: {client: vip}, priority: 1}]\n";

    private final ManualClock clock = new ManualClock(Charges.START);
    private final List<String> admitted = new ArrayList<>();
    private final List<String> refused = new ArrayList<>();
    private final Map<String, Runnable> ends = new HashMap<>();
    private Asking asking = Asking.IN_TURN;
    private Limiter limiter;

    private void start(String rule) {
        limiter = new Limiter(
                RuleSetReader.parse(TIERS + "rules: [{name: all, per: global, " + rule + "}]"),
                new MemoryStore(clock, 1 << 24),
                clock,
                new Limiter.Options(null, 0, 10_000));
    }

    /** Each request is named after its client, with a number after that. */
    private void arrive(String requests) {
        for (String name : requests.split(" ", -1)) {
            arrive(name, new Request().set(Request.CLIENT, name.replaceAll("\\d", "")));
        }
    }

    private void arrive(String name, Request request) {
        var unused = limiter.decide(request, asking).thenAccept(decision -> {
            (decision.allowed() ? admitted : refused).add(name);
            if (decision.allowed() && asking.outcome() == Asking.Outcome.BY_PERMIT) {
                String permit = limiter.holds().permit(decision);
                ends.put(name, () -> limiter.holds().settle(permit, null, null).join());
            } else if (decision.allowed()) {
                Hold hold = limiter.holds().open(decision);
                ends.put(name, () -> hold.release().join());
            }
        });
    }

    private void end(String requests) {
        Stream.of(requests.split(" ", -1)).forEach(name -> ends.remove(name).run());
    }

    private String served() {
        return String.join(" ", admitted);
    }

    @ParameterizedTest
    @ValueSource(strings = {"sliding-window", "token-bucket", "fixed-window"})
    void clientsTakeTurnsAndEachKeepsItsOwnOrder(String algorithm) {
        start("algorithm: " + algorithm + ", limits: 1/s, queue: {wait: 1m}");
        arrive("a1 a2 a3 a4 a5 b1 b2 c1 vip1 vip2");
        clock.advance(Micros.MINUTE);
        assertThat(served()).isEqualTo("a1 vip1 vip2 a2 b1 c1 a3 b2 a4 a5");
    }

    @Test
    void roomForSeveralAtOnceIsSharedInTheSameOrder() {
        start("limits: 5/s, queue: {wait: 1m}");
        arrive("x1 x2 x3 x4 x5 a1 a2 a3 a4 a5 a6 b1 b2 c1");
        clock.advance(Micros.SECOND);
        assertThat(served()).endsWith("x5 a1 b1 c1 a2 b2");
    }

    @Test
    void aClientWithoutANameIsItsAddressOrItsIpv6Network() {
        start("limits: 1/s, queue: {wait: 1m}");
        for (String ip : List.of("10.0.0.1", "2001:db8::1", "2001:db8::2", "10.0.0.2", "10.0.0.2", "10.0.0.3")) {
            arrive(ip, new Request().set(Request.IP, ip));
        }
        clock.advance(Micros.MINUTE);
        assertThat(served()).isEqualTo("10.0.0.1 2001:db8::1 10.0.0.2 10.0.0.3 2001:db8::2 10.0.0.2");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theClientWithTheFewestSlotsGoesFirst(boolean permits) {
        asking = permits ? Asking.withPermit(Micros.MINUTE, true) : Asking.IN_TURN;
        start("algorithm: in-flight, limits: 4" + (permits ? "" : ", queue: {wait: 1m}"));
        arrive("a1 a2 a3 a4 a5 a6 b1 b2 b3 b4");
        end("a1 a2");
        assertThat(served()).isEqualTo("a1 a2 a3 a4 b1 b2");
        end("b1 b3 a3");
        assertThat(served()).isEqualTo("a1 a2 a3 a4 b1 b2 b3 b4 a5");
    }

    @Test
    void slotsStillCountAfterTheyHaveBeenRenewed() {
        start("algorithm: in-flight, limits: 3, timeout: 3s, queue: {wait: 1m}");
        arrive("a1 a2 a3");
        clock.advance(Micros.MINUTE);
        arrive("a4 b1");
        end("a1");
        assertThat(served()).isEqualTo("a1 a2 a3 b1");
    }

    @Test
    void aFullQueueTakesTheNewestWaiterOfTheClientWithTheMost() {
        start("limits: 1/s, queue: {wait: 1m, size: 4}");
        arrive("x a1 a2 a3 a4 a5 b1 b2 b3 c1 d1 e1");
        clock.advance(Micros.MINUTE);
        assertThat(refused).containsExactly("a5", "a4", "a3", "b3", "b2", "a2", "e1");
        assertThat(served()).isEqualTo("x a1 b1 c1 d1");
    }

    @Test
    void priorityStaysAboveFairnessInAFullQueue() {
        start("limits: 1/s, queue: {wait: 1m, size: 3}");
        arrive("x a1 vip1 vip2 b1 vip3");
        clock.advance(Micros.MINUTE);
        assertThat(refused).containsExactly("b1", "a1");
    }

    @Test
    void aNewcomerIsNotRefusedForWaitersThatItWillOvertake() {
        start("limits: 1/s, queue: {wait: 5s}");
        arrive("x a1 a2 a3 a4 a5 a6 b1 b2");
        assertThat(refused).containsExactly("a6");
        clock.advance(Micros.MINUTE);
        assertThat(served()).isEqualTo("x a1 b1 a2 b2 a3");
    }

    @Property(tries = 200, seed = "20270102")
    void theForecastAndTheFrontAgreeWithTheOrderOfService(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        WaitingLine line = new WaitingLine(new CounterId("rule", CounterKey.GLOBAL), null);
        long ticket = 0;
        for (int step = 0; step < 200; step++) {
            Waiter newcomer =
                    new Waiter(List::of, CounterKey.of("client " + random.nextInt(5)), random.nextInt(2), ++ticket, 0);
            newcomer.cost = 1L + random.nextInt(3);
            long promised = line.costBefore(newcomer);
            boolean alone = line.all().stream()
                    .noneMatch(other -> other.client.equals(newcomer.client) && other.priority == newcomer.priority);
            line.add(newcomer);
            List<Waiter> order = line.front(Long.MAX_VALUE);
            long actual = order.subList(0, order.indexOf(newcomer)).stream()
                    .mapToLong(other -> other.cost)
                    .sum();
            assertThat(order).containsExactlyInAnyOrderElementsOf(line.all());
            assertThat(promised).isBetween(alone ? actual : actual - 4 * 3L, actual);
            for (Waiter next : order.subList(0, random.nextInt(Math.min(3, order.size())))) {
                assertThat(line.first()).isSameAs(next);
                line.onServed(next, ++ticket);
                line.remove(next);
            }
            if (random.nextInt(4) == 0) {
                line.remove(line.all().get(random.nextInt(line.size())));
            }
        }
    }
}
