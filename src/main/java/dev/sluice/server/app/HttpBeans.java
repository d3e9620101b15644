package dev.sluice.server.app;

import dev.sluice.engine.Limiter;
import dev.sluice.http.HeaderWarnings;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.http.filter.OwnResource;
import dev.sluice.http.guard.Guard;
import dev.sluice.http.vertx.Answers;
import dev.sluice.node.Engine;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.server.decision.Callers;
import dev.sluice.server.grpc.EnvoyRoute;
import dev.sluice.server.grpc.EnvoyService;
import dev.sluice.server.transport.Connections;
import dev.sluice.server.transport.route.GrpcMethod;
import dev.sluice.support.time.Clock;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Builds the HTTP layer's parts from the settings. */
@Singleton
class HttpBeans {
    @Produces
    @Singleton
    RequestReader reader(Settings settings, Engine engine) {
        List<String> proxies = settings.trustedProxies().orElse(List.of());
        return new RequestReader(
                new TrustedProxies(Setting.ranges("sluice.trusted-proxies", proxies)), engine.credentials());
    }

    @Produces
    @Singleton
    Callers callers(Settings settings) {
        return new Callers(Setting.ranges("sluice.callers", settings.callers()));
    }

    @Produces
    @Singleton
    LimitHeaders headers(Settings settings, Clock clock) {
        return Setting.checked("sluice.headers", () -> new LimitHeaders(settings.headers(), clock, Answers.ASCII));
    }

    @Produces
    @Singleton
    GrpcMethod envoy(Limiter limiter, RequestReader reader, Callers callers, LimitHeaders headers) {
        return new GrpcMethod(
                EnvoyRoute.PATH, new EnvoyRoute(new EnvoyService(limiter, headers, reader.proxies()), callers));
    }

    @Produces
    @Singleton
    Guard guard(Engine engine, RequestReader reader, LimitHeaders headers) {
        return new Guard(engine.limiter(), reader, headers, engine::add, "");
    }

    @Produces
    @Singleton
    OwnResource data(Settings settings, Callers callers, RequestReader reader) {
        return new DataAccess(settings, trusted(callers, reader));
    }

    private static Predicate<@Nullable Address> trusted(Callers callers, RequestReader reader) {
        return peer -> callers.allow(peer) || reader.proxies().contains(peer);
    }

    @Produces
    @Singleton
    HeaderWarnings headerWarnings() {
        return new HeaderWarnings();
    }

    @Produces
    @Singleton
    Connections connections(Callers callers, RequestReader reader) {
        return Connections.sizedFor(
                Runtime.getRuntime().maxMemory(), maxOpenFiles(), trusted(callers, reader), System::nanoTime);
    }

    /**
     * Reads the open-file limit from {@code /proc}, because the JDK exposes it only through JMX, which a native image
     * lacks. Systems other than Linux are treated as having no limit.
     */
    private static long maxOpenFiles() {
        try {
            Matcher limit =
                    Pattern.compile("Max open files +(\\d+)").matcher(Files.readString(Path.of("/proc/self/limits")));
            return limit.find() ? Long.parseLong(limit.group(1)) : Long.MAX_VALUE;
        } catch (IOException notLinux) {
            return Long.MAX_VALUE;
        }
    }
}
