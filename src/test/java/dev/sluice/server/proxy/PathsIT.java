package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** No spelling of a path reaches a route of Express without meeting that route's rule. */
class PathsIT extends StartsServers {
    @Test
    void everySpellingThatExpressServesMeetsTheRuleOrIsRefused() {
        int backend = Child.freePort();
        int port = Child.freePort();
        run(Programs.nodeScript("express-login.mjs", "" + backend)).awaitPort(backend);
        Node node = run(new Node(
                        Node.rules("rules: [{name: login, match: {path: /api/login}, limits: 0/s}]"),
                        "sluice.proxy-port=" + port,
                        "sluice.upstream=http://127.0.0.1:" + backend))
                .ready();
        String body = "{\"password\": \"a-guess\"}";
        String json = "Content-Type: application/json";
        List<String> served = Stream.of(
                        "/api/login", "/api\\login", "http://a/api\\login", "/API/login", "/api%5Clogin")
                .flatMap(path -> Stream.of("", "/", "\\", "#", "\\#", "\\?a#b", "?a", "#/..")
                        .map(path::concat))
                .filter(target -> Wire.post(backend, target, body, json).status() == 401)
                .toList();

        assertThat(served).contains("/api/login\\#", "/api\\login#").allSatisfy(target -> {
            assertThat(Wire.post(port, target, body, json).status())
                    .as(target)
                    .isEqualTo(target.contains("#") ? 400 : 429);
            assertThat(node.get("/v1/forward-auth", "X-Forwarded-Uri: " + target)
                            .status())
                    .as(target)
                    .isEqualTo(429);
        });
    }
}
