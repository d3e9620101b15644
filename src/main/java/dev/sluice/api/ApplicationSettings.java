package dev.sluice.api;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.http.HeaderWarnings;
import dev.sluice.http.RequestReader;
import dev.sluice.http.guard.Guard;
import dev.sluice.node.Engine;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.TrustedProxies;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@code sluice.*} settings of an application that uses {@code @RateLimited}. Null stands for a setting's default. */
public record ApplicationSettings(
        @Nullable String rules,
        @Nullable List<String> headers,
        @Nullable List<String> trustedProxies,
        @Nullable String region,
        @Nullable String stateDir,
        @Nullable String redis,
        @Nullable String namespace,
        @Nullable Duration storeTimeout) {
    /**
     * Starts the limiter that the settings describe. Throws {@link IllegalArgumentException} for a mistake in them.
     *
     * @param application the application's name, which keeps the counters of the built-in rule apart in Redis
     */
    public RateLimiter limiter(@Nullable String application) {
        EmbeddedBuilder builder = RateLimiter.embedded();
        if (given(rules).filter(file -> file.startsWith("classpath:")).isPresent()) {
            throw new IllegalArgumentException(
                    "sluice.rules must name a file on disk, and not a resource of the class path");
        } else if (given(redis).filter(uri -> !uri.contains("://")).isPresent()) {
            throw new IllegalArgumentException("sluice.redis must be a URI such as redis://localhost:6379");
        }
        given(rules)
                .map(Path::of)
                .ifPresentOrElse(builder::rulesFile, () -> builder.builtInRule(builtInCounters(application)));
        given(region).ifPresent(builder::region);
        given(stateDir)
                .filter(name -> !name.equalsIgnoreCase("none"))
                .map(Path::of)
                .ifPresent(builder::stateDirectory);
        given(redis).ifPresent(builder::redis);
        given(namespace).map(String::strip).ifPresent(builder::namespace);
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
                headers == null ? embedded.headers : EmbeddedBuilder.headers(headers, engine.clock()),
                engine::add,
                given(application).orElse(engine.fleet() == null ? "" : null));
    }

    private String builtInCounters(@Nullable String application) {
        return given(redis).isEmpty()
                ? CodeRule.BUILT_IN.counters()
                : given(application)
                        .map(name -> name + "\t")
                        .orElseThrow(
                                () -> new IllegalArgumentException(
                                        "sluice.redis needs spring.application.name, which keeps this application's counters apart from those of others"));
    }

    /** Whether any setting is given that only {@link #limiter} reads. */
    boolean describeALimiter() {
        return Stream.of(rules, region, stateDir, redis, namespace).anyMatch(Objects::nonNull);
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
