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
import dev.sluice.rules.request.AddressRanges;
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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Builds the HTTP layer's parts from the settings. */
@Singleton
class HttpBeans {
    private final RequestReader reader;
    private final Callers callers;
    private final LimitHeaders headers;

    HttpBeans(Settings settings, Engine engine, Clock clock) {
        reader = new RequestReader(
                new TrustedProxies(ranges(
                        "sluice.trusted-proxies", settings.trustedProxies().orElse(List.of()))),
                engine.credentials());
        callers = new Callers(ranges("sluice.callers", settings.callers()));
        headers = Setting.checked("sluice.headers", () -> new LimitHeaders(settings.headers(), clock, Answers.ASCII));
    }

    static AddressRanges ranges(String setting, List<String> entries) {
        return Setting.checked(setting, () -> new AddressRanges(entries));
    }

    @Produces
    @Singleton
    GrpcMethod envoy(Limiter limiter) {
        return new GrpcMethod(
                EnvoyRoute.PATH, new EnvoyRoute(new EnvoyService(limiter, headers, reader.proxies()), callers));
    }

    @Produces
    @Singleton
    Guard guard(Engine engine) {
        return new Guard(engine.limiter(), reader, headers, engine::add, "");
    }

    @Produces
    @Singleton
    OwnResource data(Settings settings) {
        return new DataAccess(settings, this::isTrusted);
    }

    private boolean isTrusted(@Nullable Address peer) {
        return callers.allow(peer) || reader.proxies().contains(peer);
    }

    @Produces
    @Singleton
    HeaderWarnings headerWarnings() {
        return new HeaderWarnings();
    }

    @Produces
    @Singleton
    Connections connections() {
        return Connections.sizedFor(
                Runtime.getRuntime().maxMemory(), maxOpenFiles(), this::isTrusted, System::nanoTime);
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

    @Produces
    @Singleton
    RequestReader reader() {
        return reader;
    }

    @Produces
    @Singleton
    Callers callers() {
        return callers;
    }

    @Produces
    @Singleton
    LimitHeaders headers() {
        return headers;
    }
}
