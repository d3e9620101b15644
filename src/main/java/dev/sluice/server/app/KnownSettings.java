package dev.sluice.server.app;

import dev.sluice.http.settings.SettingNames;
import io.smallrye.config.ConfigMappings;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.stream.Stream;

/** The settings of the service, in place of the few that the library reads in an application. */
@Singleton
class KnownSettings {
    /** People look for these among Sluice's own. Of equally good guesses, the first is named. */
    private static final List<String> OF_QUARKUS = List.of(
            "quarkus.http.port",
            "quarkus.http.host",
            "quarkus.redis.hosts",
            "quarkus.redis.password",
            "quarkus.log.level",
            "quarkus.shutdown.timeout",
            "quarkus.shutdown.delay");

    @Produces
    @Singleton
    static SettingNames names() {
        Stream<String> own =
                ConfigMappings.getProperties(ConfigMappings.ConfigClass.configClass(Settings.class)).keySet().stream()
                        .filter(name -> !name.endsWith("[*]"))
                        .sorted();
        return new SettingNames(Stream.concat(OF_QUARKUS.stream(), own).toList());
    }
}
