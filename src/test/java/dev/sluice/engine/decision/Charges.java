package dev.sluice.engine.decision;

import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.time.Micros;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Short ways to build charges in tests. */
public final class Charges {
    public static final long START = 1_800_000_000L * Micros.SECOND;

    public static final Sharing EXACT = new Sharing(Sharing.Sync.EXACT, 0, Sharing.OnFailure.LOCAL, false);

    private Charges() {}

    public static Limit limit(long count, long seconds) {
        return new Limit(count, seconds * Micros.SECOND);
    }

    /** A spec whose rule has these limits, overrides included. */
    public static CounterSpec spec(String id, Algorithm algorithm, Limit... limits) {
        return spec(id, algorithm, EXACT, limits);
    }

    public static CounterSpec spec(String id, Algorithm algorithm, Sharing sharing, Limit... limits) {
        List<Long> windows =
                Stream.of(limits).map(Limit::windowMicros).distinct().sorted().toList();
        return new CounterSpec(id + "\n" + algorithm, algorithm, windows, Long.MAX_VALUE, false, sharing);
    }

    /** A charge of 1 under a sliding window with one limit. */
    public static Charge sliding(String rule, String key, Limit limit) {
        return charge(spec(rule, Algorithm.SLIDING_WINDOW, limit), key, List.of(limit), 1);
    }

    public static Charge charge(CounterSpec spec, String client, List<Limit> limits, long cost) {
        return new Charge(spec, CounterKey.of(client), limits, cost);
    }

    /** The charge after its rule has gained {@code resets} with this day. */
    public static Charge onDay(int day, Charge charge) {
        CounterSpec spec = charge.spec().withWindows(charge.spec().windows(), true);
        return new Charge(spec, charge.key(), charge.limits(), charge.cost())
                .withCalendar(new QuotaCalendar(ZoneOffset.UTC, day));
    }

    public static Decision decide(Store store, Mode mode, Charge... charges) {
        return store.decide(List.of(charges), mode).join();
    }

    public static boolean admits(Store store, Charge... charges) {
        return decide(store, Mode.CONSUME, charges).allowed();
    }

    /** Corrects each charge of a decision to this cost. */
    public static CompletableFuture<Void> settle(Store store, Decision decision, long cost) {
        return Futures.all(decision.charged().stream()
                .filter(receipt -> receipt.cost() != cost)
                .map(receipt -> store.settle(receipt, cost)));
    }

    /** All that a decision says, in a form that can be compared. */
    public static List<Object> contents(Decision decision) {
        return List.of(
                decision.verdict(),
                decision.local(),
                decision.unanswered().size(),
                decision.receipts().stream()
                        .map(receipt -> Arrays.<Object>asList(
                                receipt.counter(),
                                receipt.limits(),
                                receipt.cost(),
                                receipt.required(),
                                receipt.holdId(),
                                receipt.readings(),
                                receipt.stamp()))
                        .toList());
    }

    /** The reading of the first limit of the first charge. */
    public static Reading reading(Decision result) {
        return result.receipts().get(0).readings().get(0);
    }

    public static Reading peek(Store store, Charge charge) {
        return reading(decide(store, Mode.PEEK, charge));
    }

    /** Counters on one server as a store, with no refusal cache and no fallback. */
    public static Store storeOf(SharedCounters counters, Runnable beforeEachCall) {
        return new Store() {
            @Override
            public CompletableFuture<Decision> decide(List<Charge> charges, Mode mode) {
                beforeEachCall.run();
                return counters.participants(charges, mode).get(0).decide(mode);
            }

            @Override
            public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
                beforeEachCall.run();
                return counters.settle(receipt, cost);
            }

            @Override
            public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
                return counters.reset(spec, key);
            }

            @Override
            public void configure(List<CounterSpec> specs) {
                counters.configure(specs);
            }
        };
    }
}
