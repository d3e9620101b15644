package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.docs.Manual;
import io.smallrye.config.ConfigMappings;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the setting names in the manual to those that Sluice and Quarkus read. */
class SettingNamesTest {
    private static final String PROPERTY = "(?:`|-D|(?m:^))((?:sluice|quarkus)\\.[A-Za-z.<>-]*[a-z>])";
    private static final String ONLY_IN_APPLICATIONS = "sluice.redis";
    private static final String VARIABLE = "\\b((?:SLUICE|QUARKUS)_[A-Z_]+)";

    /** A star stands for a name that the user chooses. */
    private final Set<String> own =
            ConfigMappings.getProperties(ConfigMappings.ConfigClass.configClass(Settings.class)).keySet().stream()
                    .filter(name -> !name.endsWith("[*]"))
                    .collect(Collectors.toSet());

    @Test
    void theSettingsPageHasEverySettingOfSluice() {
        assertThat(Manual.find(Path.of("docs/reference/settings.md"), PROPERTY))
                .filteredOn(name -> name.startsWith("sluice."))
                .map(name -> name.replace("<name>", "*"))
                .hasSameElementsAs(own);
    }

    @Test
    void everySettingInTheManualExists() throws IOException {
        List<String> known = Stream.of(own, List.of(ONLY_IN_APPLICATIONS), ofQuarkus())
                .flatMap(Collection::stream)
                .toList();
        List<Pattern> properties = known.stream()
                .map(name -> Pattern.compile(name.replace(".", "\\.").replace("*", "[^.]+")))
                .toList();
        List<Pattern> variables = known.stream()
                .map(name -> Pattern.compile(
                        name.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_").replace("*", "[A-Z_]+")))
                .toList();
        Map.of(PROPERTY, properties, VARIABLE, variables)
                .forEach((form, names) -> assertThat(
                                Manual.pages().stream().flatMap(page -> Manual.find(page, form).stream()))
                        .hasSizeGreaterThan(20)
                        .allMatch(used -> names.stream()
                                .anyMatch(name -> name.matcher(used).matches())));
    }

    /** Each Quarkus extension lists its settings in its jar, and quotes the part that the user chooses. */
    private List<String> ofQuarkus() throws IOException {
        List<String> names = new ArrayList<>();
        for (URL model : Collections.list(
                getClass().getClassLoader().getResources("META-INF/quarkus-config-doc/quarkus-config-model.json"))) {
            try (InputStream json = model.openStream()) {
                new ObjectMapper()
                        .readTree(json)
                        .findValuesAsText("property")
                        .forEach(name -> names.add(name.replaceAll("\"[^\"]+\"", "*")));
            }
        }
        return names;
    }
}
