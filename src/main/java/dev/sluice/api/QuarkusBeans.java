package dev.sluice.api;

import dev.sluice.engine.node.Engine;
import dev.sluice.http.HeaderWarnings;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.http.filter.Guard;
import dev.sluice.http.settings.SettingNames;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.TrustedProxies;
import io.quarkus.arc.DefaultBean;
import io.quarkus.runtime.StartupEvent;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Disposes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.List;
import org.eclipse.microprofile.config.Config;

/**
 * What {@code @RateLimited} needs in an application that has the library as a dependency. The application can replace the
 * limiter by producing an embedded {@link RateLimiter} of its own. The service replaces all of this.
 */
@Singleton
class QuarkusBeans {
    @Produces
    @Singleton
    @DefaultBean
    RateLimiter limiter(Config config) {
        EmbeddedBuilder builder = RateLimiter.embedded().limits("3/10s");
        config.getOptionalValue("sluice.rules", Path.class).ifPresent(builder::rulesFile);
        config.getOptionalValue("sluice.region", String.class).ifPresent(builder::region);
        config.getOptionalValue("sluice.state-dir", String.class)
                .filter(name -> !name.equalsIgnoreCase("none"))
                .map(Path::of)
                .ifPresent(builder::stateDirectory);
        return builder.build();
    }

    @Produces
    @Singleton
    @DefaultBean
    Guard guard(RateLimiter limiter, Config config) {
        if (!(limiter instanceof EmbeddedLimiter embedded)) {
            throw new IllegalStateException(
                    "@RateLimited needs the RateLimiter bean to be a @Singleton from RateLimiter.embedded()");
        }
        Engine engine = embedded.engine;
        TrustedProxies proxies = new TrustedProxies(new AddressRanges(
                config.getOptionalValues("sluice.trusted-proxies", String.class).orElse(List.of())));
        new HeaderWarnings().watch(engine.limiter(), proxies);
        List<String> dialects =
                config.getOptionalValues("sluice.headers", String.class).orElse(List.of("draft-12"));
        return new Guard(
                engine.limiter(),
                new RequestReader(proxies, engine.credentials()),
                new LimitHeaders(dialects, engine.clock()),
                null);
    }

    /** Builds the limiter before the port opens, so that a mistake in the rules stops start-up. */
    void start(@Observes StartupEvent event, Guard guard) {}

    @Produces
    @Singleton
    @DefaultBean
    SettingNames settings() {
        return new SettingNames(List.of(
                "sluice.rules", "sluice.headers", "sluice.trusted-proxies", "sluice.region", "sluice.state-dir"));
    }

    /** This comes first, so that nothing is opened with a setting missing. */
    void checkSettings(@Observes @Priority(0) StartupEvent event, SettingNames known, Config config) {
        known.check(config);
    }

    void close(@Disposes RateLimiter limiter) {
        limiter.close();
    }
}
