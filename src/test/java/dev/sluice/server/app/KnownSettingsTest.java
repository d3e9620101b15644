package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.smallrye.config.EnvConfigSource;
import io.smallrye.config.PropertiesConfigSource;
import io.smallrye.config.SmallRyeConfigBuilder;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KnownSettingsTest {
    private static void check(String name, String value) {
        Map<String, String> setting = Map.of(name, value);
        KnownSettings.names()
                .check(new SmallRyeConfigBuilder()
                        .withSources(
                                name.matches("[A-Z_0-9]+")
                                        ? new EnvConfigSource(setting, 300)
                                        : new PropertiesConfigSource(setting, "file"))
                        .build());
    }

    @ParameterizedTest
    @CsvSource({
        "SLUICE_RULES_FILE, SLUICE_RULES",
        "SLUICE_RULE, SLUICE_RULES",
        "QUARKUS_REDIS_HOST, QUARKUS_REDIS_HOSTS",
        "SLUICE_CONFIG, SLUICE_RULES",
        "SLUICE_LIMITS, SLUICE_LIMIT",
        "SLUICE_REDIS_HOSTS, QUARKUS_REDIS_HOSTS",
        "SLUICE_REDIS, QUARKUS_REDIS_HOSTS",
        "SLUICE_REDIS_URL, QUARKUS_REDIS_HOSTS",
        "SLUICE_REDIS_PASSWORD, QUARKUS_REDIS_PASSWORD",
        "SLUICE_MEMCACHED, SLUICE_MEMCACHED_HOSTS",
        "SLUICE_PORT, QUARKUS_HTTP_PORT",
        "SLUICE_UPSTREAM_URL, SLUICE_UPSTREAM",
        "SLUICE_UPSTEAM, SLUICE_UPSTREAM",
        "SLUICE_TRUSTED_PROXY, SLUICE_TRUSTED_PROXIES",
        "SLUICE_MAX_MEM, SLUICE_MAX_MEMORY",
        "SLUICE_STATE_DIRECTORY, SLUICE_STATE_DIR",
        "sluice.adminToken, sluice.admin-token",
        "sluice.max.memory, sluice.max-memory",
        "sluice.trusted_proxies, sluice.trusted-proxies",
        "%prod.sluice.rules.file, sluice.rules",
        "sluice.tcp.db.prot, sluice.tcp.<name>.port"
    })
    void aGuessAtASettingNamesTheRightOne(String typed, String meant) {
        assertThatThrownBy(() -> check(typed, "8")).hasMessageEndingWith("Did you mean " + meant + "?");
    }

    @ParameterizedTest
    @CsvSource({
        "SLUICE_RULES, a",
        "SLUICE_TCP_MY_DB_PORT, 1",
        "SLUICE_CALLERS_0_, ::1",
        "sluice.callers[1], ::1",
        "sluice.tcp.db.upstream, a:1",
        "SLUICE_VERSION, 1",
        "SLUICE_HOME, /",
        "SLUICE_API_TOKEN, a",
        "SLUICE_PORT, tcp://10.0.0.1:8080",
        "SLUICE_SERVICE_HOST, 10.0.0.1",
        "SLUICE_SERVICE_PORT_GRPC, 8081",
        "SLUICE_PORT_8080_TCP_ADDR, 10.0.0.1",
        "SLUICE_REDIS_PORT, tcp://10.0.0.2:6379",
        "SLUICE_REDIS_SERVICE_PORT, 6379"
    })
    void otherNamesDoNotStopStartUp(String name, String value) {
        assertThatNoException().isThrownBy(() -> check(name, value));
    }
}
