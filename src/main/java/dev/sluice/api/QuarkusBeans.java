package dev.sluice.api;

import dev.sluice.http.guard.Guard;
import dev.sluice.http.settings.SettingNames;
import io.quarkus.arc.DefaultBean;
import io.quarkus.runtime.StartupEvent;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Disposes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.logging.Logger;
import org.eclipse.microprofile.config.Config;
import org.jspecify.annotations.Nullable;

/**
 * What {@code @RateLimited} needs in an application that has the library as a dependency. The application can replace the
 * limiter by producing an embedded {@link RateLimiter} of its own. The service replaces all of this.
 */
@Singleton
class QuarkusBeans {
    private volatile boolean builtFromSettings;

    private static @Nullable String application(Config config) {
        return config.getOptionalValue("quarkus.application.name", String.class).orElse(null);
    }

    private static ApplicationSettings read(Config config) {
        Function<String, @Nullable String> text =
                name -> config.getOptionalValue(name, String.class).orElse(null);
        Function<String, @Nullable List<String>> list =
                name -> config.getOptionalValues(name, String.class).orElse(null);
        return new ApplicationSettings(
                text.apply("sluice.rules"),
                list.apply("sluice.headers"),
                list.apply("sluice.trusted-proxies"),
                text.apply("sluice.region"),
                text.apply("sluice.state-dir"),
                text.apply("sluice.redis"),
                text.apply("sluice.namespace"),
                config.getOptionalValue("sluice.store-timeout", Duration.class).orElse(null));
    }

    @Produces
    @Singleton
    @DefaultBean
    RateLimiter limiter(Config config) {
        builtFromSettings = true;
        return read(config).limiter(application(config));
    }

    @Produces
    @Singleton
    @DefaultBean
    Guard guard(RateLimiter limiter, Config config) {
        ApplicationSettings settings = read(config);
        if (!builtFromSettings && settings.describeALimiter()) {
            Logger.getLogger("dev.sluice")
                    .warning(
                            "@RateLimited uses the application's own RateLimiter bean, and so ignores sluice.rules, sluice.redis,"
                                    + " sluice.namespace, sluice.region and sluice.state-dir. If that bean is for something else, give it a qualifier");
        }
        return settings.guard(limiter, application(config));
    }

    @Produces
    @Singleton
    @DefaultBean
    SettingNames settings() {
        return new SettingNames(List.of(
                "sluice.rules",
                "sluice.headers",
                "sluice.trusted-proxies",
                "sluice.region",
                "sluice.state-dir",
                "sluice.redis",
                "sluice.namespace",
                "sluice.store-timeout"));
    }

    /** This comes first, so that nothing is opened with a setting missing. */
    void checkSettings(@Observes @Priority(0) StartupEvent event, SettingNames known, Config config) {
        known.check(config);
    }

    void close(@Disposes RateLimiter limiter) {
        limiter.close();
    }
}
