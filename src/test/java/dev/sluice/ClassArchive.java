package dev.sluice;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The classes that a node loads as it starts, in the JVM's archive format. The tests start hundreds of nodes, and this saves a third of each start. */
final class ClassArchive {
    private static final Path FILE =
            Path.of("target", "node-" + Integer.getInteger("fork", 0) + ".jsa").toAbsolutePath();

    private static boolean made;

    private ClassArchive() {}

    /** A test that gives the JVM options of its own may be measuring memory, so its node starts as a user's does. */
    static synchronized List<String> addTo(List<String> options) {
        if (System.getProperty("native.image.path") != null
                || options.stream().anyMatch(option -> option.startsWith("-X"))) {
            return options;
        } else if (!made) {
            try (Node node = new Node("-XX:ArchiveClassesAtExit=" + FILE, "quarkus.shutdown.delay=0").ready()) {
                node.stop("TERM");
            }
            made = true;
        }
        return Stream.concat(Stream.of("-XX:SharedArchiveFile=" + FILE), options.stream())
                .toList();
    }
}
