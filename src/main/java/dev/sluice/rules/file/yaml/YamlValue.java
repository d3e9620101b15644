package dev.sluice.rules.file.yaml;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One value of a document, which may be absent. An absent value reads as its default, and takes no mistake or warning.
 *
 * @param name what messages call the value, which is usually its key
 */
public record YamlValue(YamlDocument document, @Nullable YamlNode node, String name) {
    public boolean isPresent() {
        return node != null;
    }

    public boolean isMap() {
        return node instanceof YamlNode.Mapping;
    }

    /** Whether the value is this word, in any letter case. */
    public boolean says(String word) {
        return asTyped().strip().equalsIgnoreCase(word);
    }

    /** Whether the value is a map whose only entry is these two words. */
    public boolean says(String key, String word) {
        return node instanceof YamlNode.Mapping map
                && map.keysAndValues().size() == 2
                && child(map.keysAndValues().get(0)).says(key)
                && child(map.keysAndValues().get(1)).says(word);
    }

    /** The text of a single value. It is empty for anything else, and that is not a mistake. */
    public String asTyped() {
        return node instanceof YamlNode.Scalar scalar ? scalar.text() : "";
    }

    /** The line of a value that is present, counted from 0. */
    public int line() {
        return requireNonNull(node).line();
    }

    /** A hash of a value that is present. It does not depend on comments, layout or the order of keys. */
    public long digest() {
        return requireNonNull(node).digest();
    }

    public YamlValue named(String otherName) {
        return new YamlValue(document, node, otherName);
    }

    private YamlValue child(YamlNode child) {
        return new YamlValue(document, child, name);
    }

    /** The value as a map, which messages call {@code what}. With {@code keys} given, any other key is a mistake. */
    public YamlMap map(String what, String... keys) {
        Map<String, YamlValue> entries = new LinkedHashMap<>();
        if (node instanceof YamlNode.Mapping mapping) {
            List<YamlNode> children = mapping.keysAndValues();
            document.count(line(), children.size() / 2);
            for (int i = 0; i < children.size(); i += 2) {
                YamlValue typed = new YamlValue(document, children.get(i), "a key");
                String key = typed.text();
                if (keys.length > 0 && !Arrays.asList(keys).contains(key)) {
                    typed.mistake(
                            "unknown key " + Words.quote(key) + "; " + what + " takes " + String.join(", ", keys));
                } else if (entries.putIfAbsent(key, new YamlValue(document, children.get(i + 1), key)) != null) {
                    typed.mistake("the key " + Words.quote(key) + " is repeated");
                }
            }
        } else {
            mistake(what + " must be a map of keys and values");
        }
        return new YamlMap(named(what), entries);
    }

    /** The same for a value that may also be something else. That has no entries, and is not a mistake. */
    public YamlMap mapIfAny(String what, String... keys) {
        return isMap() ? map(what, keys) : new YamlMap(this, Map.of());
    }

    /** The items of a list, of which an absent or blank value has none. Anything else stands for a list of itself. */
    public List<YamlValue> list() {
        return items().stream().map(this::child).toList();
    }

    private List<YamlNode> items() {
        if (node instanceof YamlNode.Sequence sequence) {
            document.count(line(), sequence.items().size());
            return sequence.items();
        }
        return node == null || (!isMap() && asTyped().isEmpty()) ? List.of() : List.of(node);
    }

    /** The parsed items of a list that may be absent, but not empty. Those that are mistakes are left out. */
    public <T> List<T> parseAll(Function<String, T> parser) {
        List<YamlNode> items = items();
        if (items.isEmpty()) {
            mistake(name + " needs a value");
        }
        List<T> parsed = new ArrayList<>();
        items.forEach(item -> child(item).parse(false, text -> parsed.add(parser.apply(text))));
        return parsed;
    }

    /** The parsed value, or the default if it is absent or a mistake. The parser reports one by {@link BadInputException}. */
    public <T> T parse(T otherwise, Function<String, T> parser) {
        if (asTyped().isBlank()) {
            mistake(name + (node instanceof YamlNode.Scalar ? " needs a value" : " must be a single value"));
            return otherwise;
        }
        return attempt(otherwise, () -> parser.apply(asTyped()));
    }

    public String text() {
        return parse("", text -> text);
    }

    public List<String> texts() {
        return parseAll(text -> text);
    }

    public long number(long otherwise, long min, long max) {
        return parse(otherwise, text -> Words.number(name, text, min, max));
    }

    public <E extends Enum<E>> E choice(E otherwise, E[] choices) {
        return parse(otherwise, text -> Words.parse(name, text, choices));
    }

    public boolean flag() {
        return parse(false, text -> switch (CaseFolding.lower(text)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw new BadInputException(name + " must be true or false, not " + Words.quote(text));
        });
    }

    /** The result, or the default if getting it throws {@link BadInputException}, which is then a mistake here. */
    public <T> T attempt(T otherwise, Supplier<T> result) {
        try {
            return result.get();
        } catch (BadInputException e) {
            mistake(e.getMessage());
            return otherwise;
        }
    }

    public void mistake(String cause) {
        if (node != null) {
            document.mistake(line(), cause);
        }
    }

    public void warn(String cause, boolean typo) {
        if (node != null) {
            document.warn(line(), cause, typo);
        }
    }

    /** Notes that what is made of this value takes this much heap, and stops reading if that is too much. */
    public void takes(long bytes) {
        document.take(line(), bytes);
    }
}
