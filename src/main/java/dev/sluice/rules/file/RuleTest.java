package dev.sluice.rules.file;

import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of a rules file's {@code tests}.
 *
 * @param line counts from 1
 * @param meets the names of all the rules that must match, or null if the test does not say
 * @param admits how many such requests must be admitted at one instant, or null if the test does not say
 */
public record RuleTest(
        int line,
        Request request,
        @Nullable List<String> meets,
        @Nullable Long admits) {
    private static final long MAX_ADMITS = 10_000_000;

    /** Gives a request an attribute, or its cost. Throws {@link BadInputException}. */
    public static void set(Request request, String name, String value) {
        if (name.equals("cost")) {
            request.costing(Words.number("cost", value, 0, Limit.MAX_COUNT));
        } else {
            request.set(Vocabulary.name(name), value);
        }
    }

    static RuleTest read(YamlValue test, Vocabulary vocabulary) {
        YamlMap keys = test.map("a test", "request", "meets", "admits").require("request");
        if (keys.has("request") && !keys.has("meets") && !keys.has("admits")) {
            test.mistake("a test needs \"meets\" or \"admits\"");
        }
        Request request = new Request();
        keys.get("request").map("a request").forEach((name, value) -> {
            String text = value.text();
            if (!text.isEmpty()) {
                set(request, name, text);
                vocabulary.warnOfSlip(value, name);
            }
        });
        List<String> meets =
                keys.get("meets").list().stream().map(YamlValue::text).toList();
        Long admits = keys.get("admits").number(0, 0, MAX_ADMITS);
        return new RuleTest(
                test.line() + 1, request, keys.has("meets") ? meets : null, keys.has("admits") ? admits : null);
    }
}
