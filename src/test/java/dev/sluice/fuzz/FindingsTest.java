package dev.sluice.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.hold.PermitFuzzer;
import dev.sluice.rules.file.RulesFuzzer;
import dev.sluice.rules.identity.CredentialsFuzzer;
import dev.sluice.rules.request.AddressFuzzer;
import dev.sluice.rules.request.PathFuzzer;
import dev.sluice.server.admin.report.RefusalFuzzer;
import dev.sluice.server.cli.log.LogLineFuzzer;
import dev.sluice.server.proxy.body.BodyFuzzer;
import dev.sluice.server.proxy.head.HeadFuzzer;
import dev.sluice.server.proxy.io.ProxyHeaderFuzzer;
import dev.sluice.server.proxy.llm.UsageFuzzer;
import dev.sluice.store.memcached.StoredCounterFuzzer;
import java.math.BigInteger;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Plays the fuzzers' seeds, among which are all their earlier findings. */
class FindingsTest {
    static Stream<Fuzzer> fuzzers() {
        return Stream.of(
                new PathFuzzer(),
                new AddressFuzzer(),
                new RulesFuzzer(),
                new LogLineFuzzer(),
                new HeadFuzzer(),
                new BodyFuzzer(),
                new UsageFuzzer(),
                new CredentialsFuzzer(),
                new ProxyHeaderFuzzer(),
                new PermitFuzzer(),
                new RefusalFuzzer(),
                new StoredCounterFuzzer());
    }

    @ParameterizedTest
    @MethodSource("fuzzers")
    void noSeedIsAFinding(Fuzzer fuzzer) {
        assertThat(fuzzer.seeds()).isNotEmpty().allSatisfy(seed -> fuzzer.check(seed.getBytes(ISO_8859_1)));
    }

    @Test
    void anInputThatTakesFarTooLongIsAFinding() {
        Fuzzer quadratic = new Fuzzer() {
            @Override
            public List<String> seeds() {
                return List.of();
            }

            @Override
            public void accept(byte[] input) {
                assertThat(new BigInteger(new String(input, ISO_8859_1).repeat(input.length / 100 + 1)))
                        .isPositive();
            }
        };

        quadratic.check("7".repeat(50).getBytes(ISO_8859_1));
        assertThatThrownBy(() -> quadratic.check("7".repeat(3_000).getBytes(ISO_8859_1)))
                .hasMessageContaining("Nanoseconds");
    }
}
