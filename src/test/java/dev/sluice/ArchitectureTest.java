package dev.sluice;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.sluice");

    private static final String[] ENGINE = packages(
            "support.. rules rules.limit rules.request rules.match engine engine.decision engine.auto engine.hold engine.queue engine.stats store.algorithm store.memory store.disk store.flood store.fallback store.shared store.lease");

    private static String[] packages(String names) {
        return Stream.of(names.split(" ", -1)).map(name -> "dev.sluice." + name).toArray(String[]::new);
    }

    private static String[] engineAnd(String... others) {
        return Stream.of(ENGINE, new String[] {"java..", "org.jspecify.."}, others)
                .flatMap(Stream::of)
                .toArray(String[]::new);
    }

    /** The engine may use nothing else of Sluice either, so this holds transitively. */
    @Test
    void theEngineNeedsOnlyTheJdk() {
        classes()
                .that()
                .resideInAnyPackage(ENGINE)
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(engineAnd())
                .check(SOURCE);
    }

    @ParameterizedTest
    @CsvSource({
        "rules.file, org.yaml..",
        "store.redis, io.vertx..",
        "server.audit, com.fasterxml.jackson..",
        "store.memcached, io.netty..",
        "rules.identity, org.jose4j.."
    })
    void anAdapterNeedsOnlyTheEngineAndItsLibrary(String name, String library) {
        String adapter = "dev.sluice." + name + "..";
        classes()
                .that()
                .resideInAPackage(adapter)
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(engineAnd(adapter, library))
                .check(SOURCE);
    }

    @ParameterizedTest
    @CsvSource({
        "support.., api.. http.. rules.. engine.. store.. node server..",
        "rules.. engine.. store.., node",
        "api.. http.. rules.. engine.. store.. node, server..",
        "store.algorithm, store.memory store.shared store.redis.. store.memcached",
        "store.., rules.request engine engine.auto engine.hold engine.queue engine.stats",
        "engine.., store..",
        "http.. server.decision server.transport.., store.. server.admin.. server.cli.. server.grpc.."
    })
    void aLayerDoesNotReachAcross(String layer, String forbidden) {
        noClasses()
                .that()
                .resideInAnyPackage(packages(layer))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(packages(forbidden))
                .check(SOURCE);
    }

    @Test
    void aStoreKnowsACountersKeyLimitsAndCostButNoRuleOrRequest() {
        noClasses()
                .that()
                .resideInAPackage("dev.sluice.store..")
                .should()
                .callMethod(Charge.class, "rule")
                .orShould()
                .callMethod(Charge.class, "request")
                .orShould()
                .callMethod(Plan.class, "rule")
                .check(SOURCE);
    }

    @Test
    void onlyTheTransportReliesOnTheInternalsOfVertxCore() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.sluice.server.transport..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.vertx.core..impl..")
                .check(SOURCE);
    }

    /** This also keeps the packages that {@code app} uses from using it. */
    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.sluice.(**)").should().beFreeOfCycles().check(SOURCE);
    }
}
