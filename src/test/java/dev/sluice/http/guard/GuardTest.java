package dev.sluice.http.guard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Child;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.api.ApplicationSettings;
import dev.sluice.api.RateLimiter;
import dev.sluice.http.RateLimited;
import dev.sluice.http.RequestHead;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GuardTest extends StartsServers {
    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited("5/hour")
    @interface Strict {}

    interface Api<T> {
        @RateLimited("1/hour")
        void put(T value);
    }

    @RateLimited("2/hour")
    static class Shop implements Api<String> {
        @Override
        public void put(String value) {}

        public void list() {}

        @RateLimited("3/hour")
        public void list(int page) {}

        public void count() {}

        @Strict
        public void composed() {}

        @RateLimited
        public void byFile() {}

        @RateLimited("often")
        public void unreadable() {}

        @RateLimited(name = "nobody")
        public void orphan() {}

        @RateLimited(value = "1/s", name = "twice")
        public void one() {}

        @RateLimited(value = "2/s", name = "twice")
        public void other() {}
    }

    private static final ApplicationSettings DEFAULTS =
            new ApplicationSettings(null, null, null, null, null, null, null, null);

    private static Endpoint endpoint(String name, Class<?>... parameters) throws NoSuchMethodException {
        return Endpoint.of(Shop.class, Shop.class.getMethod(name, parameters));
    }

    private static long admitted(Guard guard, Endpoint endpoint) {
        RequestHead head = RequestHead.of("GET", "/", "shop.example", name -> List.of(), "203.0.113.7");
        return IntStream.range(0, 10)
                .filter(i -> guard.admit(endpoint, head, null, Set.of()).join().refusal() == null)
                .count();
    }

    @Test
    void aMethodsAnnotationComesBeforeItsClassesAndEachHasItsOwnCounters() throws NoSuchMethodException {
        RateLimiter limiter = run(RateLimiter.of("4/hour"));
        Guard guard = DEFAULTS.guard(limiter, null);
        assertThat(Stream.of(
                                endpoint("put", String.class),
                                endpoint("list"),
                                endpoint("count"),
                                endpoint("list", int.class),
                                endpoint("byFile"),
                                endpoint("composed"))
                        .map(endpoint -> admitted(guard, endpoint)))
                .containsExactly(1L, 2L, 0L, 3L, 4L, 5L);
        assertThat(limiter.tryAcquire("ana").remaining()).hasValue(3);
    }

    @Test
    void annotationsKeepTheirCountersWhenTheFileIsEdited(@TempDir Path folder) throws Exception {
        Path file = Files.writeString(folder.resolve("rules.yaml"), "rules: [{name: all, limits: 0/s}]");
        RateLimiter limiter = run(RateLimiter.embedded().rulesFile(file).build());
        Guard guard = DEFAULTS.guard(limiter, null);
        assertThat(admitted(guard, endpoint("list"))).isEqualTo(2);
        Files.writeString(file, "{cors: {origins: '*'}, rules: [{name: all, limits: 100/s}]}");
        Child.eventually(() -> limiter.tryAcquire("ana").granted());
        assertThat(admitted(guard, endpoint("list"))).isZero();
        assertThat(admitted(guard, endpoint("list", int.class))).isEqualTo(3);
    }

    @Test
    void aMistakeInAnAnnotationIsNamed() {
        Guard guard = DEFAULTS.guard(run(DEFAULTS.limiter(null)), null);
        assertThatThrownBy(() -> guard.register(List.of(endpoint("unreadable"))))
                .hasMessageContainingAll("Shop.unreadable", "\"often\" is not a limit");
        assertThatThrownBy(() -> guard.register(List.of(endpoint("orphan"))))
                .hasMessageContaining("No @RateLimited named \"nobody\" gives its limits");
        assertThatThrownBy(() -> guard.register(List.of(endpoint("one"), endpoint("other"))))
                .hasMessageContaining("have different limits");
    }

    @Test
    void onRedisTheApplicationsNameKeepsItsCountersApart() throws NoSuchMethodException {
        String uri = run(new RedisServer().start()).uri();
        ApplicationSettings settings =
                new ApplicationSettings(null, null, null, null, null, uri, null, Duration.ofSeconds(20));
        Endpoint list = endpoint("list");
        assertThat(Stream.of("orders", "billing", "orders")
                        .map(name -> admitted(settings.guard(run(settings.limiter(name)), name), list)))
                .containsExactly(2L, 2L, 0L);
        Endpoint bare = endpoint("byFile");
        assertThat(Stream.of("orders", "billing")
                        .map(name -> admitted(settings.guard(run(settings.limiter(name)), name), bare)))
                .allMatch(count -> count >= 3);
        assertThatThrownBy(() ->
                        settings.guard(run(settings.limiter("orders")), null).register(List.of(list)))
                .hasMessageContaining("spring.application.name");
    }

    @Test
    void aPeerThatHasAPortIsCountedByItsAddress() {
        assertThat(RequestHead.of("GET", "/", null, name -> List.of(), "203.0.113.7:555")
                        .peer())
                .hasToString("203.0.113.7");
    }
}
