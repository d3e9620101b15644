package dev.sluice.engine.hold;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.StateWriter;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.memory.SavedCounter;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A permit is not signed, so anyone can make one up with the right checksum. Settling it must still work or say no. */
public final class PermitFuzzer implements Fuzzer {
    private static final Request REQUEST = new Request().set("client", "ana");

    private final RuleSet rules = RuleSetReader.parse("""
            rules:
            - {name: a, limits: [9/s, 99/h], cost: reported}
            - {name: b, limits: 9/s burst 20, algorithm: token-bucket}
            - {name: c, limits: 9/month, algorithm: fixed-window, resets: {zone: Asia/Tokyo}}
            - {name: d, limits: 2, algorithm: in-flight}
            """);

    private final Clock clock = new ManualClock(20_000 * Micros.DAY);

    private Limiter limiter(MemoryStore store) {
        return new Limiter(rules, store, clock, new Limiter.Options(null, 0, 0));
    }

    private static byte[] genuine(Limiter limiter) {
        String permit = limiter.holds()
                .permit(limiter.decide(REQUEST, Asking.withPermit(0, true)).join());
        return Base64.getUrlDecoder().decode(permit.substring(0, permit.length() - PermitToken.CHECKSUM_CHARS));
    }

    @Override
    public List<String> seeds() {
        String genuine = new String(genuine(limiter(new MemoryStore(clock, 1 << 20))), ISO_8859_1);
        // These make each number of the permit huge, and negative, in turn. Their odd length raises the cost.
        Stream<String> oneBitFlipped = IntStream.range(0, genuine.length())
                .boxed()
                .flatMap(at -> Stream.of("@", "\u0080").map(bit -> "\0".repeat(at) + bit + "\0".repeat(at % 2)));
        return Stream.concat(
                        Stream.of(
                                "\0".repeat(genuine.length()),
                                "not a permit",
                                genuine.replace("Tokyo", "TokyO"),
                                genuine.replace("Tokyo 1", "Tokyo_1")),
                        oneBitFlipped)
                .toList();
    }

    /** The input is also taken as changes to a genuine permit, whose random ids a fuzzer could never guess. */
    @Override
    public void accept(byte[] input) {
        MemoryStore store = new MemoryStore(clock, 1 << 20);
        Limiter limiter = limiter(store);
        byte[] changed = genuine(limiter);
        IntStream.range(0, Math.min(input.length, changed.length))
                .forEach(i -> changed[i] = (byte) (changed[i] ^ input[i]));
        for (byte[] bytes : List.of(input, changed)) {
            String text = Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
            assertThat(limiter.holds()
                            .settle(text + PermitToken.checksum(text), input.length % 2 == 0 ? 0L : 3L, 200)
                            .join())
                    .isNotEqualTo(Holds.Settled.UNAVAILABLE);
        }
        assertThat(limiter.holds().settle(new String(input, UTF_8), null, null).join())
                .isEqualTo(Holds.Settled.NO);
        assertThat(limiter.decide(REQUEST, Asking.AT_ONCE).join().readings())
                .allMatch(reading -> reading.remaining() <= reading.limit().burst());
        store.image().forEach(this::survivesARestart);
    }

    private void survivesARestart(SavedCounter saved) {
        StateWriter out = new StateWriter();
        out.state(saved.state(), 0, 0);
        CounterState read =
                CounterState.empty(saved.spec().algorithm()).read(out.room(0).flip(), saved.spec(), clock.nowMicros());
        assertThat(read.idleMicros(saved.spec())).isEqualTo(saved.state().idleMicros(saved.spec()));
    }
}
