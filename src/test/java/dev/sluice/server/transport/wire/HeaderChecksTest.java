package dev.sluice.server.transport.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.netty.handler.codec.http.HttpHeaderValidationUtil;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class HeaderChecksTest {
    static Stream<Supplier<HttpHeaders>> makers() {
        return Stream.of(HeaderChecks.FACTORY::newHeaders, HeaderChecks::forVertx);
    }

    @ParameterizedTest
    @MethodSource("makers")
    void aValueIsRefusedExactlyWhenNettyWouldRefuseIt(Supplier<HttpHeaders> maker) {
        for (String filler : List.of("a", " ", "\t", "~", "\u0080", "\u00ff")) {
            for (int before = 0; before < 17; before++) {
                for (char c = 0; c < 256; c++) {
                    String value = "a" + filler.repeat(before) + c + filler.repeat(17 - before);
                    boolean refused = catchThrowable(() -> maker.get().add("Name", value)) != null;
                    assertThat(refused)
                            .as("character %d after %d others", (int) c, before + 1)
                            .isEqualTo(HttpHeaderValidationUtil.validateValidHeaderValue(value) >= 0);
                }
            }
        }
    }

    @ParameterizedTest
    @MethodSource("makers")
    void aNameWithASpaceIsRefused(Supplier<HttpHeaders> maker) {
        assertThatThrownBy(() -> maker.get().add("Content-Length ", "1")).isInstanceOf(IllegalArgumentException.class);
    }
}
