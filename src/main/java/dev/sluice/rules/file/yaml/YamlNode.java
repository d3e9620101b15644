package dev.sluice.rules.file.yaml;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One value of a YAML file. SnakeYAML's own nodes take five times the memory, because they keep the text around them. */
public sealed interface YamlNode {
    /** Counts from 0. */
    int line();

    /** A hash of the content, which does not depend on comments, layout or the order of keys. */
    long digest();

    /** The node for maps, lists and plain values that no file has given. */
    static YamlNode of(int line, @Nullable Object value) {
        if (value instanceof Map<?, ?> map) {
            List<YamlNode> keysAndValues = new ArrayList<>();
            map.forEach((key, item) -> Collections.addAll(keysAndValues, of(line, key), of(line, item)));
            return new Mapping(line, keysAndValues);
        } else if (value instanceof List<?> list) {
            return new Sequence(line, list.stream().map(item -> of(line, item)).toList());
        }
        return new Scalar(line, Objects.toString(value, ""));
    }

    private static long mix(long hash, long next) {
        return Long.rotateLeft((hash + 1) * 0x9e3779b97f4a7c15L ^ next, 29) * 0xbf58476d1ce4e5b9L;
    }

    record Scalar(int line, String text) implements YamlNode {
        @Override
        public long digest() {
            long hash = 0;
            for (int i = 0; i < text.length(); i++) {
                hash = mix(hash, text.charAt(i));
            }
            return hash;
        }
    }

    record Sequence(int line, List<YamlNode> items, long digest) implements YamlNode {
        Sequence(int line, List<YamlNode> items) {
            this(line, items, items.stream().mapToLong(YamlNode::digest).reduce(1, YamlNode::mix));
        }
    }

    /** Keys and values take turns in the list. */
    record Mapping(int line, List<YamlNode> keysAndValues, long digest) implements YamlNode {
        Mapping(int line, List<YamlNode> keysAndValues) {
            this(
                    line,
                    keysAndValues,
                    IntStream.range(0, keysAndValues.size() / 2)
                            .mapToLong(i -> mix(
                                    keysAndValues.get(2 * i).digest(),
                                    keysAndValues.get(2 * i + 1).digest()))
                            .sum());
        }
    }
}
