package dev.sluice.server.app;

import dev.sluice.http.settings.SettingNames;
import io.smallrye.config.ConfigMappings;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Lists the service's setting names, which replace the shorter list that the library uses inside an application. */
@Singleton
class KnownSettings {
    /**
     * Quarkus settings that users tend to look for under {@code sluice.*}. Order matters: of equally close suggestions,
     * the first is shown.
     */
    private static final List<String> OF_QUARKUS = List.of(
            "quarkus.http.port",
            "quarkus.http.host",
            "quarkus.redis.hosts",
            "quarkus.redis.password",
            "quarkus.log.level",
            "quarkus.log.console.json.enabled",
            "quarkus.shutdown.timeout",
            "quarkus.shutdown.delay");

    /** The names in {@link Settings}. The rules come first, so that they win a tie among suggestions. */
    static final List<String> OWN =
            ConfigMappings.getProperties(ConfigMappings.ConfigClass.configClass(Settings.class)).keySet().stream()
                    .filter(name -> !name.endsWith("]"))
                    .sorted(Comparator.comparing((String name) -> !name.equals("sluice.rules"))
                            .thenComparing(name -> name))
                    .toList();

    static final List<String> ALL =
            Stream.concat(OWN.stream(), OF_QUARKUS.stream()).toList();

    @Produces
    @Singleton
    static SettingNames names() {
        return new SettingNames(Stream.concat(OF_QUARKUS.stream(), OWN.stream()).toList());
    }
}
