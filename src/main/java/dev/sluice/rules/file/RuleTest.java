package dev.sluice.rules.file;

import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import java.util.List;
import java.util.Map;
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
            request.costing(Quantities.number("cost", value, 0, Limit.MAX_COUNT));
        } else {
            request.set(Vocabulary.name(name), value);
        }
    }

    static RuleTest read(YamlDocument document, YamlNode node, Vocabulary vocabulary) {
        Map<String, YamlNode> keys = document.map(node, "a test", "request", "meets", "admits");
        document.require(node, keys, "a test", "request");
        YamlNode fields = keys.get("request");
        YamlNode meets = keys.get("meets");
        YamlNode admits = keys.get("admits");
        if (fields != null && meets == null && admits == null) {
            document.mistake(node, "a test needs \"meets\" or \"admits\"");
        }
        Request request = new Request();
        if (fields != null) {
            document.map(fields, "a request")
                    .forEach((name, value) -> document.value(value, name, false, text -> {
                        set(request, name, text);
                        vocabulary.slipIn(name).ifPresent(cause -> document.warn(value, cause, true));
                        return true;
                    }));
        }
        return new RuleTest(
                node.line() + 1,
                request,
                meets == null
                        ? null
                        : document.list(meets).stream()
                                .map(name -> document.value(name, "meets", "", text -> text))
                                .toList(),
                admits == null ? null : Long.valueOf(document.number(admits, "admits", 0, 0, MAX_ADMITS)));
    }
}
