package dev.sluice.store.memcached;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A stored counter is taken for damaged, or else it can be decided by and stored again. The state directory has the same states. */
public final class StoredCounterFuzzer implements Fuzzer {
    private static final long NOW = 20_000 * Micros.DAY;
    private static final List<Limit> LIMITS = List.of(new Limit(5, Micros.SECOND), new Limit(50, Micros.HOUR));

    private static Stream<Charge> charges() {
        return Stream.of(Algorithm.values())
                .map(algorithm ->
                        new CounterSpec("r", algorithm, List.of(Micros.SECOND, Micros.HOUR), 9, false, Sharing.DEFAULT))
                .map(spec -> new Charge(spec, CounterKey.GLOBAL, LIMITS, 2));
    }

    @Override
    public List<String> seeds() {
        String negative = "\377".repeat(9) + "\1";
        Stream<String> findings =
                Stream.of("\1\0\0\0\0\1\200\310\316\264\15" + negative, "\1\0\0\0\0\1\1\1\1" + negative + "\0");
        return Stream.concat(findings, charges().map(charge -> {
                    CounterState state = CounterState.empty(charge.spec().algorithm())
                            .after(charge, Mode.FORCE, NOW - 9)
                            .after(charge, Mode.FORCE, NOW);
                    return new String(
                            StoredCounter.of(state, List.of(7L), Map.of(8L, NOW), charge.spec(), NOW)
                                    .encode(),
                            ISO_8859_1);
                }))
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        charges().forEach(charge -> {
            StoredCounter read = StoredCounter.decode(input, charge.spec(), NOW);
            if (read != null) {
                long now = StoredCounter.time(read.writtenMicros(), NOW);
                Charge receipt = charge.withoutAnswer();
                read.state().answer(receipt, Mode.PEEK, !read.state().fits(charge, now), now);
                assertThat(receipt.readings())
                        .allMatch(reading ->
                                reading.remaining() <= reading.limit().burst()
                                        && reading.waitMicros() >= 0
                                        && reading.resetMicros() >= 0);
                CounterState next = read.state().after(charge, Mode.FORCE, now);
                assertThat(StoredCounter.decode(
                                StoredCounter.of(next, read.backfills(), read.holds(), charge.spec(), now)
                                        .encode(),
                                charge.spec(),
                                now))
                        .isNotNull();
            }
        });
    }
}
