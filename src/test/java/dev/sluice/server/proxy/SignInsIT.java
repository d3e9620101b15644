package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A backend that ties a sign-in to its connection, as NTLM and Negotiate do. */
class SignInsIT extends StartsServers {
    private final int port = Child.freePort();

    private void start(int backends) {
        List<Integer> ports = Stream.generate(Child::freePort).limit(backends).toList();
        ports.forEach(own ->
                run(Programs.nodeScript("connection-sign-in.mjs", "" + own)).awaitPort(own));
        run(new Node(
                        "sluice.limit=1000/s",
                        "quarkus.vertx.event-loops-pool-size=1",
                        "sluice.proxy-port=" + port,
                        "sluice.upstream="
                                + ports.stream()
                                        .map(own -> "http://127.0.0.1:" + own)
                                        .collect(Collectors.joining(","))))
                .ready();
    }

    private static Wire.Answer get(Wire wire, String path, String... headers) {
        return wire.send(Wire.request("GET", path, headers)).read();
    }

    @ParameterizedTest
    @ValueSource(strings = {"NTLM", "Negotiate", "negotiate", "Kerberos"})
    void aStrangerIsNeverServedAsTheUserWhoSignedIn(String scheme) {
        start(1);
        Wire ana = run(new Wire(port));
        assertThat(get(ana, "/", "Authorization: " + scheme + " hello").status())
                .isEqualTo(401);
        assertThat(get(ana, "/", "Authorization: " + scheme + " ana").body()).isEqualTo("ana");

        for (int host = 1; host <= 5; host++) {
            assertThat(get(run(new Wire(port, Programs.otherLoopback(host))), "/")
                            .status())
                    .isEqualTo(401);
            assertThat(get(ana, "/").body()).isEqualTo("ana");
        }

        ana.close();
        Child.eventually(() -> Wire.get(port, "/signed-in").body().equals("0"));
    }

    /** The backend's Keep-Alive header would make the proxy close a shared connection at once. */
    @Test
    void aSignInStaysWithOneBackendAndLastsAsLongAsTheClientsConnection() {
        start(3);
        Wire ana = run(new Wire(port));
        assertThat(ana.send(Wire.request("HEAD", "/", "Authorization: NTLM hello"))
                        .read()
                        .status())
                .isEqualTo(401);
        get(ana, "/brief", "Authorization: NTLM ana");

        assertThat(Stream.generate(() -> get(ana, "/brief").body()).limit(20)).containsOnly("ana");
    }
}
