package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Browser;
import dev.sluice.Child;
import dev.sluice.Gateways;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real applications behind the proxy see the name that their client used, and redirect to it. */
class HostIT extends StartsServers {
    private static final String OPEN = "rules: [{name: a, limits: 1000/s}]";

    private final int port = Child.freePort();

    private void proxy(String upstream, String... settings) {
        run(new Node(Map.of("SLUICE_UPSTREAM", upstream, "SLUICE_PROXY_PORT", "" + port), settings))
                .ready();
    }

    private Wire.Answer get(String path, String... headers) {
        return run(new Wire(port))
                .send(Wire.request("GET", path, headers).replace("Host: localhost", "Host: shop.example:8443"))
                .read();
    }

    @Test
    void aBrowserLogsInToDjangoAndThenMeetsALimit(@TempDir Path folder) throws IOException {
        proxy(
                run(new Django(folder)).url(),
                Node.rules("rules: [{name: users, match: {path: /admin/auth/**}, limits: 2/hour}]"));
        Browser browser = run(new Browser());
        String site = "http://shop.example:" + port;

        browser.open(site + "/admin");
        assertThat(browser.evaluate("location.href")).isEqualTo(site + "/admin/login/?next=/admin/");
        browser.fill("#id_username", "ana" + Browser.TAB + Django.PASSWORD + Browser.ENTER);
        Child.eventually(() -> browser.evaluate("location.href").equals(site + "/admin/"));
        browser.awaitText("content", "Site administration");

        browser.open(site + "/admin/auth/user");
        assertThat(browser.text("result_list")).contains("ana@shop.example");
        browser.open(site + "/admin/auth/group/");
        assertThat(browser.evaluate("performance.getEntriesByType('navigation')[0].responseStatus"))
                .isEqualTo("429");
    }

    @ParameterizedTest
    @ValueSource(strings = {"client", "upstream"})
    void nginxRedirectsToThePublicAddress(String host, @TempDir Path folder) throws IOException {
        int own = Child.freePort();
        Files.createDirectory(folder.resolve("docs"));
        run(Gateways.nginx(folder, """
                server {
                  listen 127.0.0.1:%d;
                  root %s;
                  location /host { return 200 $http_host; }
                  location /elsewhere { return 302 http://shop.example:1/a; }
                }""".formatted(own, folder))).awaitPort(own);
        proxy(
                "http://127.0.0.1:" + own,
                Node.rules(OPEN),
                "sluice.upstream-host=" + host,
                "sluice.trusted-proxies=127.0.0.1");

        assertThat(get("/host").body()).isEqualTo(host.equals("client") ? "shop.example:8443" : "127.0.0.1:" + own);
        assertThat(get("/docs?a=b").headers()).containsEntry("location", "http://shop.example:8443/docs/?a=b");
        assertThat(get("/docs", "X-Forwarded-Proto: https", "X-Forwarded-Host: forged.example")
                        .headers())
                .containsEntry("location", "https://shop.example:8443/docs/");
        assertThat(get("/elsewhere").headers()).containsEntry("location", "http://shop.example:1/a");
    }
}
