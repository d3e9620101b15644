package dev.sluice;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.sluice");

    @ParameterizedTest
    @CsvSource({
        "core, ''",
        "rules, core",
        "store.memory, core",
        "store.redis, core store.memory",
        "limiter, core rules",
        "http, core rules limiter",
        "grpc, core rules limiter http",
        "admin, core rules limiter http store.memory store.redis",
        "cli, core rules limiter store.memory"
    })
    void aPackageUsesOnlyThoseBelowIt(String name, String below) {
        String[] allowed = Stream.of((name + " " + below).strip().split(" ", -1))
                .map(p -> "dev.sluice." + p + "..")
                .toArray(String[]::new);
        var ours = JavaClass.Predicates.resideInAPackage("dev.sluice..");
        noClasses()
                .that()
                .resideInAPackage(allowed[0])
                .should()
                .dependOnClassesThat(ours.and(JavaClass.Predicates.resideOutsideOfPackages(allowed)))
                .check(SOURCE);
    }

    @Test
    void theHeartNeedsOnlyTheJdk() {
        classes()
                .that()
                .resideInAnyPackage("..sluice.core..", "..store.memory..", "..limiter..")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage("java..", "dev.sluice..", "org.jspecify..")
                .check(SOURCE);
    }
}
