package dev.sluice.server.proxy.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.rules.request.Request;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProxyRoutesTest {
    private final ProxyRoutes routes = new ProxyRoutes(null);

    private void add(String name, String host, String path) {
        routes.add(
                new ProxyRoute(
                        name, new Backends(List.of(), InetAddress::getAllByName, Duration.ZERO, null), Map.of(), true),
                host.isEmpty() ? List.of() : List.of(host),
                path.isEmpty() ? List.of() : List.of(path));
    }

    @ParameterizedTest
    @CsvSource({
        "x.test,          /,               null",
        "x.test,          /api,            api",
        "x.test,          /API//a/,        api",
        "x.test,          /apis,           null",
        "x.test,          /api/v2/a,       v2",
        "x.test,          /api/v2,         exact",
        "x.test,          /api/v2/a/files, files",
        "a.shop.test,     /api/v2,         shops",
        "WWW.Shop.test.:8, /api/v2,        www",
        "www.shop.test,   /admin/a,        admin"
    })
    void theMostSpecificRouteWins(String host, String path, String expected) {
        add("api", "", "/api/**");
        add("exact", "", "/api/v2");
        add("v2", "", "/api/v2/**");
        add("files", "", "/api/v2/{id}/files");
        add("admin", "www.shop.test", "/admin/**");
        add("shops", "*.shop.test", "");
        add("www", "www.shop.test", "");
        assertThat(String.valueOf(routes.choose(new Request().describing("GET", path, host))))
                .isEqualTo(expected);
    }

    @Test
    void twoRoutesCannotMatchAlike() {
        add("one", "", "/a/**");
        assertThatThrownBy(() -> add("two", "", "/A//**")).hasMessage("the route one has the same host and path");
    }
}
