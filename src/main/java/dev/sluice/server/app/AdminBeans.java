package dev.sluice.server.app;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.http.HeaderWarnings;
import dev.sluice.http.RequestReader;
import dev.sluice.node.Engine;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.server.admin.AdminRoutes;
import dev.sluice.server.admin.metrics.Scrapers;
import dev.sluice.server.admin.report.Reports;
import dev.sluice.server.admin.report.RulesView;
import dev.sluice.store.shared.Fleet;
import dev.sluice.support.io.Resources;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.quarkus.vertx.http.HttpServerStart;
import io.vertx.ext.web.Router;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.event.ObservesAsync;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.config.inject.ConfigProperty;
import org.jboss.logging.Logger;

/** Sets up what an operator sees: the admin routes, access to the metrics, and the line that announces start-up. */
@Singleton
class AdminBeans {
    private static final Logger LOG = Logger.getLogger("dev.sluice");

    private final Engine node;

    AdminBeans(Engine node) {
        this.node = node;
    }

    /** The admin token, unless it is blank. It is stripped, because a secret from a file usually ends in a newline. */
    static Optional<String> token(Settings settings) {
        return settings.adminToken().map(String::strip).filter(text -> !text.isEmpty());
    }

    @Produces
    @Singleton
    Scrapers scrapers(Settings settings) {
        return new Scrapers(Setting.ranges("sluice.scrapers", settings.scrapers()));
    }

    /** Quarkus's extension for OpenAPI would serve the same file, and add megabytes to the executable. */
    void describeRoutes(@Observes Router router) {
        String description = Resources.text("/openapi.yaml");
        router.get("/q/openapi").handler(http -> {
            var unused = http.response()
                    .putHeader("Content-Type", "application/yaml")
                    .end(description);
        });
    }

    /** Without a token nothing is mounted, so all of {@code /admin} is 404. A node still reports to the rest of its fleet. */
    void mount(
            @Observes Router router,
            Settings settings,
            RequestReader reader,
            HeaderWarnings warnings,
            @ConfigProperty(name = "quarkus.http.port", defaultValue = "8080") int port) {
        String token = token(settings).orElse(null);
        if (token == null && node.fleet() == null) {
            return;
        }
        RulesView rules = new RulesView(node, warnings);
        Reports reports = new Reports(node, rules, hostName() + ":" + port, token);
        node.worker("sluice-history").every(Micros.SECOND, reports::record);
        Worker thread = node.worker("sluice-admin").every(Micros.SECOND, reports::share);
        if (token != null) {
            AdminRoutes routes = new AdminRoutes(token, node, reports, reader, rules);
            thread.every(Micros.SECOND, routes::sweep);
            router.route("/admin/*").handler(routes::handle);
        }
    }

    /** Shells seldom export {@code HOSTNAME}, and the JDK's way to the name waits for DNS. */
    private static String hostName() {
        try {
            return requireNonNullElse(
                    System.getenv("HOSTNAME"),
                    Files.readString(Path.of("/proc/sys/kernel/hostname")).strip());
        } catch (IOException notLinux) {
            return requireNonNullElse(System.getenv("HOSTNAME"), "node");
        }
    }

    private static String describe(List<String> limits) {
        List<String> fixed = CodeRule.withoutAuto(limits);
        String ofClients = Words.printable(String.join(" and ", fixed)) + " for each client";
        if (fixed.equals(limits)) {
            return ofClients;
        }
        return "an automatic limit" + (fixed.isEmpty() ? "" : ", and " + ofClients);
    }

    void announce(@ObservesAsync HttpServerStart server, Settings settings) {
        int rules = node.limiter().rules().rules().size();
        RulesFile file = node.rulesFile();
        Fleet fleet = node.fleet();
        LOG.infof(
                "Sluice is limiting on port %d with %s; counters are in %s%s",
                server.options().getPort(),
                file == null
                        ? settings.limit().map(AdminBeans::describe).orElse("the built-in rule (3/10s for each client)")
                        : rules
                                + (rules == 1 ? " rule from " : " rules from ")
                                + Words.printable(file.path().toString()),
                fleet == null
                        ? "memory (up to " + (node.memory().maxBytes() >> 20) + "M)"
                        : fleet.backend().description(),
                token(settings).isPresent() ? "; the dashboard is at /admin" : "");
    }
}
