package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whose word Sluice takes for who a client is. */
class TrustIT extends StartsServers {
    private static final String ONE_EACH = "rules: [{name: a, limits: 1/h}]\n";

    private final int port = Child.freePort();

    private Node proxy(String... settings) throws IOException {
        return run(new Node(
                        Map.of("SLUICE_UPSTREAM", run(new Backend()).url(), "SLUICE_PROXY_PORT", "" + port), settings))
                .ready();
    }

    private Wire.Answer from(String address, int to, String path, String... headers) {
        return run(new Wire(to, address))
                .send(Wire.request("GET", path, headers))
                .read();
    }

    @Test
    void aTrustedCdnCannotPassOnAnInventedName() throws IOException {
        proxy(Node.rules(ONE_EACH), "sluice.trusted-proxies=127.0.0.1");
        String visitor = "X-Forwarded-For: 198.51.100.7";
        assertThat(Wire.get(port, "/", visitor, "X-Client-Id: invented").body())
                .contains("198.51.100.7")
                .doesNotContain("invented");
        assertThat(Wire.get(port, "/", visitor, "X-Client-Id: another").status())
                .isEqualTo(429);
    }

    @Test
    void aHeaderThatTheRulesNameIsBelievedFromATrustedProxyOnly() throws IOException {
        Node node = proxy(Node.rules(ONE_EACH + "headers: {client: X-Client-Id}"), "sluice.trusted-proxies=127.0.0.1");
        assertThat(Wire.get(port, "/", "X-Client-Id: ana").body()).contains("X-client-id=[ana]");
        assertThat(Wire.get(port, "/", "X-Client-Id: ben").status()).isEqualTo(200);
        String other = Programs.otherLoopback(2);
        assertThat(Stream.of("cy", "di")
                        .map(name ->
                                from(other, port, "/", "X-Client-Id: " + name).status()))
                .containsExactly(200, 429);
        assertThat(node.child().output()).doesNotContain("WARN");
    }

    @Test
    void aHeaderThatNobodyMaySendIsReportedWithItsCures(@TempDir Path folder) throws IOException {
        String rules = "rules: [{name: a, per: tenant, limits: 1/h}]\nheaders: ";
        Path file = Files.writeString(folder.resolve("rules.yaml"), rules + "{tenant: X-Tenant}");
        Node node = proxy("sluice.rules=" + file, Admin.TOKEN);
        Supplier<String> dashboard =
                () -> new Admin(node).get("rules").getJsonArray("warnings").encode();
        String cure = "{tenant: {header: X-Tenant, from: anyone}}";
        assertThat(Wire.get(port, "/", "X-Tenant: acme").status()).isEqualTo(200);
        assertThat(from(Programs.otherLoopback(2), port, "/", "X-Tenant: globex")
                        .status())
                .isEqualTo(200);
        assertThat(List.of(node.child().output(), dashboard.get()))
                .allSatisfy(text -> assertThat(text).contains("sluice.trusted-proxies", cure));

        Files.writeString(file, rules + cure);
        Child.eventually(() -> dashboard.get().equals("[]"));
        assertThat(Wire.get(port, "/", "X-Tenant: acme", "X_Tenant: globex").body())
                .contains("X-tenant=[acme]")
                .doesNotContain("globex");
        assertThat(Stream.of("acme", "globex")
                        .map(tenant ->
                                Wire.get(port, "/", "X-Tenant: " + tenant).status()))
                .containsExactly(429, 200);
    }

    @Test
    void ingressNginxCannotPassOnAnInventedName() {
        for (String table : List.of("", "headers: {client: X-Client-Id}")) {
            Node node = run(new Node(Node.rules(ONE_EACH + table))).ready();
            assertThat(Stream.of("ana", "ben")
                            .map(name -> node.get(
                                            "/v1/auth-request",
                                            "X-Original-URL: https://shop.example/",
                                            "X-Client-Id: " + name)
                                    .status()))
                    .containsExactly(200, table.isEmpty() ? 403 : 200);
        }
    }

    @Test
    void aStrangerMayUseDataOnlyOnANodeWithoutRealWork() throws IOException {
        String stranger = Programs.strangersAddress();
        for (Node node : List.of(run(new Node(Node.rules(ONE_EACH))).ready(), proxy())) {
            for (String path : List.of("/data", "/data/", "/data;a", "/x/../data")) {
                Wire.Answer answer =
                        from(stranger, node.port(), path, "X-Client-Id: acme", "X-Forwarded-For: 127.0.0.1");
                assertThat(answer.status()).as(path).isIn(403, 404);
            }
            assertThat(from(stranger, node.port(), "/data").body()).contains("sluice.callers");
            assertThat(from(Programs.otherLoopback(2), node.port(), "/data", "X-Client-Id: acme")
                            .status())
                    .isEqualTo(200);
        }
        for (Node node : List.of(
                run(new Node()),
                run(new Node(Node.rules(ONE_EACH), "sluice.callers=" + stranger)),
                run(new Node(Node.rules(ONE_EACH), "sluice.trusted-proxies=" + stranger)))) {
            assertThat(from(stranger, node.ready().port(), "/data", "X-Client-Id: acme")
                            .body())
                    .isEqualTo("{\"client\":\"acme\",\"ok\":true}");
        }
    }
}
