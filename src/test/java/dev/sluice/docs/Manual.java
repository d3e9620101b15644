package dev.sluice.docs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The pages that users read. */
public final class Manual {
    private Manual() {}

    public static List<Path> pages() {
        try (Stream<Path> files = Files.walk(Path.of("docs"))) {
            return Stream.concat(
                            Stream.of(Path.of("README.md"), Path.of("CHANGELOG.md")),
                            files.filter(file -> file.toString().endsWith(".md")))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The first group of each match in the page. */
    public static List<String> find(Path page, String regex) {
        try {
            return Pattern.compile(regex)
                    .matcher(Files.readString(page))
                    .results()
                    .map(match -> match.group(1))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The most memory that the manual says a process with this heap can take. */
    public static long megabytesFor(long heapMegabytes) {
        Path guide = Path.of("docs/guides/deploying.md");
        return 2 * heapMegabytes
                + Long.parseLong(find(guide, "twice its heap plus (\\d+) MB").get(0));
    }
}
