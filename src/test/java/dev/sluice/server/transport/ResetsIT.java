package dev.sluice.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A peer that resets HTTP/2 streams without end loses its connection to the main port, unless it is a caller. */
class ResetsIT extends StartsServers {
    private static final int PING = 6;

    @ParameterizedTest
    @CsvSource({"1, true", "2, false"})
    void onlyACallerMayResetAnyNumberOfStreams(int host, boolean served) {
        Node node = run(new Node()).ready();
        Wire wire = run(new Wire(node.port(), Programs.otherLoopback(host))).send(Http2Wire.preface(65_535));
        Runnable resetMany = () -> {
            for (int stream = 1; stream < 1_000; stream += 2) {
                wire.send(Http2Wire.head(stream, false, "POST", "/v1/check")
                        + Http2Wire.frame(Http2Wire.RST_STREAM, 0, stream, Http2Wire.int32(8)));
            }
            Http2Wire.await(wire.send(Http2Wire.frame(PING, 0, 0, "12345678")), PING, 0);
        };

        assertThat(org.assertj.core.api.Assertions.catchThrowable(resetMany::run) == null)
                .isEqualTo(served);
        assertThat(node.data("ana")).isEqualTo(200);
    }
}
