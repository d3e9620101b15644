package dev.sluice.simulation;

import static dev.sluice.support.time.Micros.HOUR;
import static dev.sluice.support.time.Micros.MILLI;
import static dev.sluice.support.time.Micros.MINUTE;
import static dev.sluice.support.time.Micros.SECOND;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.hold.Holds;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.ManualClock;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Three limiters that share the real script on one simulated clock. A seed decides their traffic, and everything that
 * goes wrong: outages, slow answers, reloads, refunds and hang-ups. The checks follow the five promises of the manual.
 */
final class FleetSimulation {
    private static final long WINDOW = 2 * SECOND;
    private static final int STRETCHES = 24;

    /** An edit swaps who is in the tier, and how long the "own" rule remembers. */
    private static final String RULES = """
            tiers: [{name: vip, match: {client: %s}, priority: 1}]
            rules:
              - {name: own, match: {api: [own, both]}, limits: 3/2s, overrides: [{match: {api: none}, limits: 1/%ds}]}
              - {name: tight, match: {api: [tight, both]}, per: global, limits: 4/2s, on-store-failure: allow, queue: {wait: 3s, size: 4}}
              - {name: paced, match: {api: paced}, per: global, limits: 40/2s, queue: {wait: 5m, size: 1000}}
              - {name: leased, match: {api: [leased, both]}, per: global, limits: 200/2s, sync: lease, queue: {wait: 1s}}
              - {name: bait, match: {api: bait}, limits: 0/s}
              - {name: ban, match: {api: [bait, site]}, limits: [1/3s, 2/1h], count-when: {refused-by: bait}}
              - {name: slots, match: {api: slots}, per: global, algorithm: in-flight, limits: 3, timeout: 2s}
              - {name: refunded, match: {api: refunded}, per: global, limits: 6/2s, queue: {wait: 1s}}
            """;

    /** One admitted charge in the shared store. It was made at some moment of the span. */
    private record Admission(long fromMicros, long toMicros) {}

    /** A slot in the shared store, which is surely held from the first time until just before the second. */
    private record Slot(long fromMicros, long untilMicros) {}

    /** A counter, without what an edit can change. */
    private record Counter(String rule, CounterKey key, List<Limit> limits) {}

    private final List<Slot> slots = new ArrayList<>();
    private final ManualClock clock = new ManualClock(Charges.START);
    private final SplittableRandom random;
    private final List<SimulatedNode> nodes = new ArrayList<>();
    private final List<Limiter> limiters = new ArrayList<>();
    private final Map<Counter, List<Admission>> ledger = new LinkedHashMap<>();
    private final List<Long> refunds = new ArrayList<>();
    private final List<CompletableFuture<?>> checks = new ArrayList<>();
    private final Map<String, Integer> seen;
    private boolean outage;

    /** The latest time at which an outage may have left a charge that no request saw. */
    private long disturbedMicros;

    /** {@code seen} counts what was exercised, so that the test can tell that no check went unused. */
    FleetSimulation(RedisRig rig, long seed, Map<String, Integer> seen) {
        this.random = new SplittableRandom(seed);
        this.seen = seen;
        rig.emptyStore(clock);
        for (int i = 0; i < 3; i++) {
            SimulatedNode node = new SimulatedNode(rig, clock, random.nextLong(), 1, 1.0 / 3);
            nodes.add(node);
            limiters.add(new Limiter(rules(), node.store, clock, new Limiter.Options(null, 0, 1_000)));
        }
    }

    private RuleSet rules() {
        return RuleSetReader.parse(RULES.formatted("c" + random.nextInt(3), 2 + random.nextInt(3)));
    }

    void run() {
        for (int stretch = 0; stretch < STRETCHES; stretch++) {
            setOutage(random.nextInt(4) == 0);
            long oneWayMicros = random.nextBoolean() ? 300 : 100_000;
            nodes.forEach(node -> node.network.oneWayMicros = oneWayMicros);
            for (long end = clock.nowMicros() + random.nextLong(3 * SECOND); clock.nowMicros() < end; ) {
                clock.advance(random.nextLong(120 * MILLI));
                act(limiters.get(random.nextInt(limiters.size())));
            }
        }
        setOutage(false);
        clock.advance(6 * MINUTE);
        checks.stream().filter(CompletableFuture::isCompletedExceptionally).forEach(CompletableFuture::join);
        assertThat(checks).as("every request is answered").allMatch(CompletableFuture::isDone);
        assertThat(limiters).allMatch(limiter -> limiter.waiting() == 0);
        ledger.forEach(this::checkWindows);
        slots.forEach(this::checkSlots);
    }

    private void setOutage(boolean down) {
        disturbedMicros = outage || down ? clock.nowMicros() + SimulatedNetwork.TIMEOUT : disturbedMicros;
        outage = down;
        nodes.forEach(node -> node.network.down = down);
    }

    private void act(Limiter limiter) {
        if (random.nextInt(4) == 0) {
            checks.add(takeSlot(limiter));
        }
        if (random.nextInt(10) == 0) {
            checks.add(offend(limiter, "offender" + checks.size()));
        }
        int action = random.nextInt(100);
        if (action < 3) {
            RuleSet edited = rules();
            limiters.forEach(each -> each.reload(edited));
        } else if (action < 6) {
            refunds.add(clock.nowMicros());
            checks.add(limiter.decide(new Request().set("api", "refunded").in(Mode.REFUND), Asking.AT_ONCE));
        } else if (action < 8) {
            IntStream.range(0, 30).forEach(i -> send(limiter, "paced"));
        } else if (action < 18) {
            IntStream.range(0, 40).forEach(i -> send(limiter, "leased"));
        } else if (action < 22) {
            checks.add(retryAfterIsTrue(
                    limiter, new Request().set("api", "own").set("client", "lone" + checks.size()), 4));
        } else {
            send(limiter, List.of("own", "tight", "tight", "both", "refunded").get(random.nextInt(5)));
        }
    }

    private void send(Limiter limiter, String api) {
        Request request = new Request().set("api", api).set("client", "c" + random.nextInt(3));
        long askedMicros = clock.nowMicros();
        CompletableFuture<Decision> answer = limiter.decide(request, Asking.IN_TURN);
        checks.add(answer.handle((decision, failure) -> {
            if (answer.isCancelled()) {
                return note("hang-up");
            }
            assertThat(failure).isNull();
            judge(api, decision, askedMicros);
            return note(api + " " + Words.of(decision.verdict()));
        }));
        if (!api.equals("own") && random.nextInt(4) == 0) {
            clock.schedule(random.nextLong(400 * MILLI), () -> answer.cancel(false));
        }
    }

    private void judge(String api, Decision decision, long askedMicros) {
        assertThat(decision.failed())
                .as("no rule here may answer an outage with 503")
                .isFalse();
        if (!decision.allowed()) {
            assertThat(api)
                    .as("a request that fits within its wait is admitted")
                    .isNotEqualTo("paced");
            assertThat(decision.waitMicros()).as("a refusal is due to a limit").isBetween(1L, HOUR);
        }
        for (Charge receipt : decision.charged()) {
            Stamp stamp = receipt.stamp();
            if (!stamp.local()) {
                boolean leased = stamp.untilMicros() > stamp.fromMicros();
                ledger.computeIfAbsent(counterOf(receipt), counter -> new ArrayList<>())
                        .add(
                                leased
                                        ? new Admission(askedMicros, clock.nowMicros())
                                        : new Admission(stamp.fromMicros(), stamp.fromMicros()));
            }
        }
    }

    private static Counter counterOf(Charge charge) {
        return new Counter(charge.rule().name(), charge.key(), charge.limits());
    }

    /**
     * A client that has its counter to itself asks until it is refused. Away from outages, it must have been admitted
     * exactly up to the limit, and must get in after the wait that it was given.
     */
    private CompletableFuture<?> retryAfterIsTrue(Limiter limiter, Request request, int tries) {
        long askedMicros = clock.nowMicros();
        return limiter.decide(request, Asking.AT_ONCE).thenCompose(decision -> {
            if (outage || disturbedMicros > askedMicros - 2 * WINDOW) {
                return completedFuture(null);
            }
            assertThat(decision.allowed()).isEqualTo(tries > 1);
            if (decision.allowed()) {
                return retryAfterIsTrue(limiter, request, tries - 1).thenAccept(done -> {});
            }
            return after(decision.waitMicros())
                    .thenCompose(waited -> limiter.decide(request, Asking.AT_ONCE))
                    .thenAccept(retry -> {
                        if (!outage && disturbedMicros < askedMicros) {
                            assertThat(retry.allowed())
                                    .as("Retry-After is true, and the refusal was free")
                                    .isTrue();
                            note("retry");
                        }
                    });
        });
    }

    /**
     * A client earns a ban by two requests at once. The node that banned it refuses it whatever happens, and so do the others
     * unless an outage keeps the news from them. Its retries do not lengthen the ban.
     */
    private CompletableFuture<?> offend(Limiter limiter, String client) {
        Request site = new Request().set("api", "site").set("client", client);
        Request bait = site.with("api", "bait");
        long askedMicros = clock.nowMicros();
        BooleanSupplier calm = () -> !outage && disturbedMicros < askedMicros - 2 * WINDOW;
        Limiter any = limiters.get(random.nextInt(limiters.size()));
        return CompletableFuture.allOf(limiter.decide(bait, Asking.AT_ONCE), limiter.decide(bait, Asking.AT_ONCE))
                .thenCompose(banned -> any.decide(site, Asking.AT_ONCE))
                .thenCompose(refusal -> {
                    if (calm.getAsBoolean() || (refusal.local() && any == limiter)) {
                        assertThat(refusal.allowed()).as("a ban holds").isFalse();
                        note(refusal.local() ? "banned in an outage" : "banned");
                    }
                    var unused = any.decide(bait, Asking.AT_ONCE);
                    return after(refusal.waitMicros());
                })
                .thenCompose(waited -> any.decide(site, Asking.AT_ONCE))
                .thenAccept(retry -> {
                    if (calm.getAsBoolean()) {
                        assertThat(retry.allowed())
                                .as("a ban's Retry-After is true")
                                .isTrue();
                        note("ban ended");
                    }
                });
    }

    /** The permit is then lost, or settled on any node once or twice, in time or late. */
    private CompletableFuture<?> takeSlot(Limiter limiter) {
        return limiter.decide(Request.EMPTY.with("api", "slots"), Asking.withPermit(0, false))
                .thenCompose(decision -> {
                    if (!decision.allowed()) {
                        return completedFuture(null);
                    }
                    Stamp stamp = decision.receipts().get(0).stamp();
                    long heldMicros = random.nextLong(3 * SECOND);
                    int settlements = random.nextInt(3);
                    if (!stamp.local()) {
                        long timeout = stamp.fromMicros() + WINDOW;
                        slots.add(new Slot(
                                stamp.fromMicros(),
                                settlements == 0 ? timeout : Math.min(timeout, clock.nowMicros() + heldMicros)));
                    }
                    String permit = limiter.holds().permit(decision);
                    return after(heldMicros).thenCompose(held -> settle(permit, settlements));
                });
    }

    private CompletableFuture<Void> settle(String permit, int times) {
        List<CompletableFuture<Holds.Settled>> answers = Stream.generate(
                        () -> limiters.get(random.nextInt(limiters.size())))
                .limit(times)
                .map(limiter -> limiter.holds().settle(permit, null, null))
                .toList();
        return Futures.all(answers.stream()).thenRun(() -> {
            long settled = answers.stream()
                    .filter(answer -> answer.join() == Holds.Settled.YES)
                    .count();
            assertThat(settled).as("a permit is settled at most once").isLessThan(2);
            note(settled + " of " + times + " settled");
        });
    }

    private void checkSlots(Slot taken) {
        long held = slots.stream()
                .filter(slot -> slot.fromMicros() <= taken.fromMicros() && slot.untilMicros() > taken.fromMicros())
                .count();
        assertThat(held).as("slots held at once").isLessThanOrEqualTo(3);
        note(held + " slots");
    }

    private CompletableFuture<Void> after(long micros) {
        CompletableFuture<Void> later = new CompletableFuture<>();
        clock.schedule(micros, () -> later.complete(null));
        return later;
    }

    /** No window holds more than the limit, whatever was edited. Each refund nearby allows one more. */
    private void checkWindows(Counter counter, List<Admission> admissions) {
        for (Admission first : admissions) {
            long start = first.fromMicros();
            long inside = admissions.stream()
                    .filter(other -> other.fromMicros() >= start && other.toMicros() < start + WINDOW)
                    .count();
            long refunded = counter.rule().equals("refunded")
                    ? refunds.stream()
                            .filter(at -> at > start - SECOND && at < start + WINDOW)
                            .count()
                    : 0;
            long limit = counter.limits().get(0).count();
            assertThat(inside)
                    .as("admitted in one window under %s", counter.rule())
                    .isLessThanOrEqualTo(limit + refunded);
            note(inside == limit ? "full window" : "window");
        }
    }

    private int note(String event) {
        return seen.merge(event, 1, Integer::sum);
    }
}
