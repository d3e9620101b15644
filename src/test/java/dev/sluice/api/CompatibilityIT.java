package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.PreviousRelease;
import dev.sluice.http.RateLimited;
import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.filter.JavaDocLikeClassFilter;
import japicmp.filter.JavadocLikePackageFilter;
import japicmp.model.JApiClass;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Compares the library's public API with that of the latest release. */
@Tag("long")
class CompatibilityIT {
    private static final Path CURRENT = Path.of("target/sluice-core.jar");

    private static List<String> broken(Path before, Path after) {
        JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
        options.getFilters().getIncludes().add(new JavadocLikePackageFilter("dev.sluice.api", true));
        options.getFilters().getIncludes().add(new JavaDocLikeClassFilter("dev.sluice.http.RateLimited"));
        // This is public only for the Spring starter, which always has the library's own version.
        options.getFilters().getExcludes().add(new JavaDocLikeClassFilter(ApplicationSettings.class.getName()));
        return new JarArchiveComparator(options)
                        .compare(
                                new JApiCmpArchive(before.toFile(), "before"),
                                new JApiCmpArchive(after.toFile(), "after"))
                        .stream()
                        // japicmp takes an annotation's new element for an abstract method, even if it has a default.
                        .filter(type -> !type.isBinaryCompatible()
                                || !(type.isSourceCompatible()
                                        || type.getFullyQualifiedName().equals(RateLimited.class.getName())))
                        .map(JApiClass::getFullyQualifiedName)
                        .toList();
    }

    @Test
    void programsThatWereWrittenForTheLatestReleaseStillCompileAndLink() {
        Path released = PreviousRelease.jar().getParent().resolveSibling("sluice-core.jar");
        assertThat(broken(released, CURRENT)).isEmpty();
        assertThat(broken(CURRENT, released))
                .as("Taking methods away is noticed")
                .contains("dev.sluice.api.EmbeddedBuilder");
    }
}
