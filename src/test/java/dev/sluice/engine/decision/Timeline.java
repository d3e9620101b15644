package dev.sluice.engine.decision;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** A random run of rules, requests and pauses, played to two stores that must agree on every answer. */
public final class Timeline {
    private static final int STEPS = 120;

    /** Waits are only promised up to a century from the latest charge, so longer ones than this count as equal. */
    private static final long HORIZON = 3_650 * Micros.DAY;

    private record TestRule(CounterSpec spec, List<List<Limit>> tiers) {}

    private final SplittableRandom random;
    private final List<TestRule> rules = new ArrayList<>();
    private final boolean unitCosts;
    private final boolean bucketTiers;
    private final boolean settles;

    /** The two stores' receipts for each charge that is not yet settled. */
    private final List<List<Charge>> unsettled = new ArrayList<>();

    /**
     * With {@code bucketTiers}, token buckets are settled and change limits between requests too, and refunds are mixed
     * with settlements. The naive store can follow none of this.
     */
    public Timeline(long seed, boolean bucketTiers) {
        random = new SplittableRandom(seed);
        unitCosts = random.nextInt(3) == 0;
        this.bucketTiers = bucketTiers;
        settles = random.nextBoolean();
        long scale = pick(1, 1_000, 1_000, 60_000, 3_600_000, Limit.MAX_WINDOW / Micros.MILLI / 10) * Micros.MILLI;
        for (int i = random.nextInt(3); i >= 0; i--) {
            Algorithm algorithm = any(List.of(Algorithm.values()));
            boolean tiered = random.nextBoolean() && (bucketTiers || algorithm != Algorithm.TOKEN_BUCKET);
            List<List<Limit>> tiers = Stream.generate(() -> limits(algorithm, scale))
                    .limit(tiered ? 3 : 1)
                    .toList();
            Limit[] all = tiers.stream().flatMap(List::stream).toArray(Limit[]::new);
            rules.add(new TestRule(Charges.spec("rule" + i, algorithm, all), tiers));
        }
    }

    private List<Limit> limits(Algorithm algorithm, long scale) {
        return random.longs(1 + random.nextInt(2), 1, 11)
                .distinct()
                .mapToObj(units -> {
                    boolean month = algorithm == Algorithm.FIXED_WINDOW && scale > Micros.DAY && units == 1;
                    long count = unitCosts ? pick(1, 3, 5, 40) : pick(0, 1, 3, 7, 40, 999_999_937, Limit.MAX_COUNT);
                    boolean bursts = algorithm == Algorithm.TOKEN_BUCKET && count > 0 && random.nextBoolean();
                    return new Limit(
                            count, month ? Limit.MONTH : units * scale, bursts ? pick(1, 10, Limit.MAX_COUNT) : count);
                })
                .toList();
    }

    public void play(ManualClock clock, Store actual, Store expected, Runnable betweenSteps) {
        long end = clock.nowMicros() + 7 * HORIZON;
        long lastWait = 0;
        for (int step = 0; step < STEPS && clock.nowMicros() < end; step++) {
            long window = any(any(any(rules).tiers())).windowMicros();
            // Most faults sit one microsecond either side of a wait.
            long edge = Math.min(lastWait, window);
            clock.advance(
                    random.nextInt(40) == 0
                            ? 2 * window
                            : pick(
                                    0,
                                    0,
                                    0,
                                    1,
                                    random.nextLong(window / 20),
                                    random.nextLong(window / 3),
                                    edge,
                                    Math.max(0, edge - 1)));
            if (!unsettled.isEmpty() && random.nextInt(4) == 0) {
                List<Charge> twins = unsettled.remove(random.nextInt(unsettled.size()));
                long cost = unitCosts ? 0 : pick(0, 0, 1, 3, twins.get(0).cost() / 2, 999_999_937);
                actual.settle(twins.get(0), cost).join();
                expected.settle(twins.get(1), cost).join();
            }
            Mode mode = random.nextInt(3) > 0 ? Mode.CONSUME : any(List.of(Mode.values()));
            mode = mode == Mode.REFUND && settles && !bucketTiers ? Mode.PEEK : mode;
            List<Charge> charges = rules.stream()
                    .filter(rule -> rules.size() == 1 || random.nextInt(4) > 0)
                    .map(this::charge)
                    .toList();
            if (charges.isEmpty()) {
                continue;
            }
            Decision result = actual.decide(charges, mode).join();
            Decision twin = expected.decide(charges, mode).join();
            assertThat(describe(result))
                    .as("step %d, %s at %d", step, mode, clock.nowMicros())
                    .isEqualTo(describe(twin));
            for (int i = 0; settles && result.allowed() && mode.charges() && i < charges.size(); i++) {
                if (bucketTiers || charges.get(i).spec().algorithm() != Algorithm.TOKEN_BUCKET) {
                    unsettled.add(
                            List.of(result.receipts().get(i), twin.receipts().get(i)));
                }
            }
            lastWait = result.waitMicros();
            betweenSteps.run();
        }
    }

    private Charge charge(TestRule rule) {
        List<Limit> limits = any(rule.tiers());
        long burst = any(limits).burst();
        long cost = unitCosts
                ? 1
                : pick(0, 1, 1, 1, 2, 5, burst, random.nextLong(burst / 3 + 1), Math.min(burst + 1, Limit.MAX_COUNT));
        Charge charge = Charges.charge(rule.spec(), random.nextInt(5) == 0 ? "ben" : "ana", limits, cost);
        // This is how a ban asks: it costs nothing, but needs room.
        return random.nextInt(8) == 0 ? charge.withCost(0).requiring(1) : charge;
    }

    private static String describe(Decision result) {
        StringBuilder answer = new StringBuilder().append(result.verdict());
        for (Charge receipt : result.receipts()) {
            for (Reading reading : receipt.readings()) {
                answer.append("%n%s %s cost %d: left %d, reset %d, wait %d"
                        .formatted(
                                receipt.spec().algorithm(),
                                reading.limit(),
                                receipt.cost(),
                                reading.remaining(),
                                Math.min(reading.resetMicros(), HORIZON),
                                reading.waitMicros() == Micros.NEVER ? -1 : Math.min(reading.waitMicros(), HORIZON)));
            }
        }
        return answer.toString();
    }

    private long pick(long... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private <T> T any(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
