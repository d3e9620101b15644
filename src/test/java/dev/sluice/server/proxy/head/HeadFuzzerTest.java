package dev.sluice.server.proxy.head;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class HeadFuzzerTest {
    /** The fuzzer checks nothing in a head that is refused, so it needs seeds that are not. */
    @Test
    void onlyTheSeedWithControlCharactersIsRefused() {
        HeadFuzzer fuzzer = new HeadFuzzer();

        assertThat(fuzzer.seeds())
                .filteredOn(seed -> !fuzzer.forwards(seed.getBytes(ISO_8859_1)))
                .singleElement()
                .matches(seed -> seed.contains("\0"));
    }
}
