package dev.sluice.docs;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;

class LinksTest {
    private static final String LINK = "\\]\\(([^)\\s]+)\\)";

    @Test
    void everyLinkLeadsToAFileAndAHeadingThatExist() {
        assertThat(Manual.pages())
                .allSatisfy(page -> assertThat(Manual.find(page, LINK))
                        .filteredOn(link -> !link.startsWith("https://"))
                        .allSatisfy(link -> {
                            String[] parts = link.split("#", 2);
                            Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
                            assertThat(target).exists();
                            if (parts.length == 2) {
                                assertThat(anchors(target)).contains(parts[1]);
                            }
                        }));
    }

    @Test
    void theReadmeListsEveryPage() {
        assertThat(Manual.find(Path.of("README.md"), LINK))
                .containsAll(Manual.pages().stream()
                        .filter(page -> page.startsWith("docs"))
                        .map(Path::toString)
                        .toList());
    }

    /** The names that GitHub gives to a page's headings. */
    private static List<String> anchors(Path page) {
        return Manual.find(page, "(?m)^#+ (.+)$").stream()
                .map(heading -> heading.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }
}
