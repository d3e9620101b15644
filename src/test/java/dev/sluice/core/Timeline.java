package dev.sluice.core;

import static org.assertj.core.api.Assertions.assertThat;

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

    /**
     * With {@code bucketTiers}, token buckets change limits between requests too, which the naive store cannot follow.
     */
    public Timeline(long seed, boolean bucketTiers) {
        random = new SplittableRandom(seed);
        unitCosts = random.nextInt(3) == 0;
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
            Mode mode = random.nextInt(3) > 0 ? Mode.CONSUME : any(List.of(Mode.values()));
            List<Charge> charges = rules.stream()
                    .filter(rule -> rules.size() == 1 || random.nextInt(4) > 0)
                    .map(this::charge)
                    .toList();
            if (charges.isEmpty()) {
                continue;
            }
            List<Charge> twins = charges.stream()
                    .map(c -> new Charge(c.spec(), c.key(), c.limits(), c.cost()))
                    .toList();
            assertThat(answer(actual, charges, mode))
                    .as("step %d, %s at %d", step, mode, clock.nowMicros())
                    .isEqualTo(answer(expected, twins, mode));
            lastWait = charges.stream().mapToLong(Charge::waitMicros).max().orElseThrow();
            betweenSteps.run();
        }
    }

    private Charge charge(TestRule rule) {
        List<Limit> limits = any(rule.tiers());
        long burst = any(limits).burst();
        long cost = unitCosts
                ? 1
                : pick(0, 1, 1, 1, 2, 5, burst, random.nextLong(burst / 3 + 1), Math.min(burst + 1, Limit.MAX_COUNT));
        return new Charge(rule.spec(), random.nextInt(5) == 0 ? "ben" : "ana", limits, cost);
    }

    private static String answer(Store store, List<Charge> charges, Mode mode) {
        StringBuilder answer =
                new StringBuilder().append(store.decide(charges, mode).join());
        for (Charge charge : charges) {
            for (int i = 0; i < charge.limits().size(); i++) {
                answer.append("%n%s %s cost %d: left %d, reset %d, wait %d"
                        .formatted(
                                charge.spec().algorithm(),
                                charge.limits().get(i),
                                charge.cost(),
                                charge.remaining(i),
                                Math.min(charge.resetMicros(i), HORIZON),
                                charge.waitMicros(i) == Micros.NEVER ? -1 : Math.min(charge.waitMicros(i), HORIZON)));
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
