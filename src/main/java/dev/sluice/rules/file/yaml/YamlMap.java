package dev.sluice.rules.file.yaml;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.Map;
import java.util.function.BiConsumer;

/** The entries of a map, in the order of the file. There are none if the value is absent or is not a map. */
public record YamlMap(YamlValue whole, Map<String, YamlValue> entries) {
    /** The key's value, which is absent if the map lacks that key. */
    public YamlValue get(String key) {
        return entries.getOrDefault(key, new YamlValue(whole.document(), null, key));
    }

    public boolean has(String key) {
        return entries.containsKey(key);
    }

    /** Notes a mistake for each of these keys that the map lacks. */
    public YamlMap require(String... keys) {
        for (String key : keys) {
            if (whole.isMap() && !has(key)) {
                whole.mistake(whole.name() + " needs " + Words.quote(key));
            }
        }
        return this;
    }

    /** Notes a mistake at the key, if the map has it and the condition holds. */
    public void forbid(String key, boolean condition, String cause) {
        if (condition) {
            get(key).mistake(cause);
        }
    }

    /** Reads each entry. A {@link BadInputException} from the reader is a mistake at that entry. */
    public void forEach(BiConsumer<String, YamlValue> reader) {
        entries.forEach((key, value) -> {
            try {
                reader.accept(key, value);
            } catch (BadInputException e) {
                value.mistake(e.getMessage());
            }
        });
    }
}
