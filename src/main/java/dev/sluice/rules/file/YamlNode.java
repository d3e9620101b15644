package dev.sluice.rules.file;

import java.util.List;

/** One value of a YAML file. SnakeYAML's own nodes take five times the memory, because they keep the text around them. */
sealed interface YamlNode {
    /** Counts from 0. */
    int line();

    record Scalar(int line, String text) implements YamlNode {}

    record Sequence(int line, List<YamlNode> items) implements YamlNode {}

    /** Keys and values take turns in the list. */
    record Mapping(int line, List<YamlNode> keysAndValues) implements YamlNode {}
}
