package dev.sluice.api;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.node.Engine;
import dev.sluice.http.HeaderWarnings;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.http.guard.Guard;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.TrustedProxies;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The {@code sluice.*} settings of an application that uses {@code @RateLimited}. Null stands for a setting's default. */
public record ApplicationSettings(
        @Nullable String rules,
        @Nullable List<String> headers,
        @Nullable List<String> trustedProxies,
        @Nullable String region,
        @Nullable String stateDir,
        @Nullable String redis,
        @Nullable Duration storeTimeout) {
    /** Starts the limiter that the settings describe. Throws {@link IllegalArgumentException} for a mistake in them. */
    public RateLimiter limiter() {
        EmbeddedBuilder builder = RateLimiter.embedded();
        given(rules).map(Path::of).ifPresentOrElse(builder::rulesFile, builder::builtInRule);
        given(region).ifPresent(builder::region);
        given(stateDir)
                .filter(name -> !name.equalsIgnoreCase("none"))
                .map(Path::of)
                .ifPresent(builder::stateDirectory);
        given(redis).ifPresent(builder::redis);
        Optional.ofNullable(storeTimeout).ifPresent(builder::storeTimeout);
        Optional.ofNullable(headers).ifPresent(dialects -> builder.headers(dialects.toArray(String[]::new)));
        return builder.build();
    }

    /**
     * What a framework's filter asks about each request.
     *
     * @param limiter an embedded limiter, which need not be that of {@link #limiter}
     * @param application the application's name, which keeps the counters of its annotations apart in Redis
     */
    public Guard guard(RateLimiter limiter, @Nullable String application) {
        if (!(limiter instanceof EmbeddedLimiter embedded)) {
            throw new IllegalStateException(
                    "@RateLimited needs the RateLimiter bean to be a singleton from RateLimiter.embedded()");
        }
        Engine engine = embedded.engine;
        TrustedProxies proxies = new TrustedProxies(new AddressRanges(requireNonNullElse(trustedProxies, List.of())));
        new HeaderWarnings().watch(engine.limiter(), proxies);
        return new Guard(
                engine.limiter(),
                new RequestReader(proxies, engine.credentials()),
                headers == null
                        ? embedded.headers
                        : new LimitHeaders(headers, engine.clock(), LimitHeaders.Ascii.STRINGS),
                engine::add,
                given(application).orElse(engine.fleet() == null ? "" : null));
    }

    private static Optional<String> given(@Nullable String setting) {
        return Optional.ofNullable(setting).filter(text -> !text.isBlank());
    }

    /** The Redis URI can have a password in it. */
    @Override
    public String toString() {
        return "ApplicationSettings";
    }
}
