package dev.sluice.rules.request;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.util.NetUtil;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AddressTest {
    /** Stored counter keys are hashes of this text, and the first release wrote it with Netty. */
    @Property(tries = 3_000, seed = "20261231")
    void anAddressIsWrittenAsNettyWritesItAndReadsBack(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        ByteBuffer bytes = ByteBuffer.allocate(random.nextInt(4) == 0 ? 4 : 16);
        while (bytes.hasRemaining()) {
            bytes.putShort((short) (random.nextBoolean() ? 0 : random.nextInt(1 << random.nextInt(16))));
        }
        String text = NetUtil.bytesToIpAddress(bytes.array());
        assertThat(Address.parse(text)).hasToString(text);
    }

    @ParameterizedTest
    @CsvSource({"010.0.0.1, 10.0.0.1", "[::1], ::1", "fe80::1%eth9, fe80::1", "::FFFF:192.0.2.1, 192.0.2.1"})
    void otherSpellings(String typed, String meant) {
        assertThat(Address.parse(typed)).hasToString(meant);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "localhost",
                "1.2.3",
                "1.2.3.4.5",
                "1.2.3.256",
                "1..2.3",
                "0001.2.3.4",
                "a:b",
                "1%:",
                "[1.2.3.4]",
                "::1::"
            })
    void anythingElseIsNoAddress(String text) {
        assertThat(Address.parse(text)).isNull();
    }
}
