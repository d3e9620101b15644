package dev.sluice.server.proxy.backend;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UpstreamTest {
    @ParameterizedTest
    @CsvSource({
        "http://app:9000, http://app:9000/a?b#c, http://shop.example/a?b#c",
        "http://app:9000, HTTP://APP:9000, http://shop.example",
        "http://my_app:9000, http://my_app:9000/a, http://shop.example/a",
        "http://app:9000, //app:9000/a, http://shop.example/a",
        "http://app:9000, http://shop.example:9000/a, http://shop.example/a",
        "http://app, http://app:80/a, http://shop.example/a",
        "http://127.0.0.1:9000, http://localhost:9000/a, http://shop.example/a",
        "http://[::1]:9000, http://[::1]:9000/a, http://shop.example/a",
        "https://api.example, https://api.example/a, http://shop.example/a",
        "https://api.example, https://shop.example/a, https://shop.example/a",
        "http://app:9000, http://app:90001/a, http://app:90001/a",
        "http://app:9000, http://app:9000@other.example/, http://app:9000@other.example/",
        "http://app, http://app.example/a, http://app.example/a",
        "http://app, https://app/a, https://app/a",
        "http://app, /login?next=http://app/, /login?next=http://app/"
    })
    void onlyALocationAtTheBackendIsRewritten(String backend, String location, String expected) {
        assertThat(Upstream.parse(backend).publicLocation(location, "http", "shop.example", "/"))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"/docs/, 8000", "/realms/login, 8080"})
    void anotherServiceOnLocalhostIsNotTakenForTheBackend(String path, int port) {
        assertThat(Upstream.parse("http://app:8080")
                        .publicLocation("http://localhost:8080" + path, "http", "localhost:8000", "/docs"))
                .isEqualTo("http://localhost:" + port + path);
    }
}
