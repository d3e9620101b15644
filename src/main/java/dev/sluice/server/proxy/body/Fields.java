package dev.sluice.server.proxy.body;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects the wanted fields of one request's body and query. Names are compared in any letter case, because some servers read them so. */
final class Fields {
    /** Limits the work per body. Unwanted fields of a JSON body are skipped, and do not count. */
    private static final int MAX_FIELDS = 10_000;

    private static final int MAX_NAME_LENGTH = 1_024;
    static final int MAX_VALUE_LENGTH = 1_024;

    private static final int BYTE_ORDER_MARK = 0xfeff;
    private static final Pattern SEPARATORS = Pattern.compile("[.\\[\\]]+");

    private final Map<List<String>, List<String>> attributesByPath;
    private final Set<String> required;
    private final Map<String, String> values = new HashMap<>();
    private int count;

    /** An ambiguous or invalid field is an error only if it is {@code required}. */
    Fields(Set<String> wanted, Set<String> required) {
        this.required = required;
        this.attributesByPath = wanted.stream()
                .collect(Collectors.groupingBy(attribute -> path(attribute.substring(Request.BODY.length()))));
    }

    /** A form writes the path to a nested field as {@code a.b}, {@code a[b]} or {@code [a][b]}. */
    private static List<String> path(String name) {
        return SEPARATORS
                .splitAsStream(name)
                .map(Fields::step)
                .filter(step -> !step.isEmpty())
                .toList();
    }

    /** Normalizes one path segment for comparison. */
    static String step(String name) {
        return CaseFolding.fold(CaseFolding.without(
                name, c -> Character.isISOControl(c) || Character.isSpaceChar(c) || c == BYTE_ORDER_MARK));
    }

    boolean wants(List<String> path) {
        return attributesByPath.containsKey(path);
    }

    boolean wantsSomethingIn(List<String> path) {
        return attributesByPath.keySet().stream().anyMatch(wanted -> isInside(wanted, path));
    }

    private static boolean isInside(List<String> inner, List<String> outer) {
        return inner.size() > outer.size() && inner.subList(0, outer.size()).equals(outer);
    }

    /** Adds one form field. The supplier is called only if the field is wanted, and returns null if it is not text. */
    void addFormField(String name, Supplier<@Nullable String> value) {
        if (++count > MAX_FIELDS) {
            throw new BadInputException("The body has more than " + MAX_FIELDS + " fields");
        } else if (name.length() > MAX_NAME_LENGTH && !name.stripLeading().startsWith("{")) {
            throw new BadInputException("The name of a field is longer than " + MAX_NAME_LENGTH + " characters");
        } else if (name.length() > MAX_NAME_LENGTH) {
            return;
        }
        String decoded = Paths.decode(name.replace('+', ' '));
        // JSON that was sent as a form may have line breaks.
        if (!decoded.stripLeading().startsWith("{")) {
            checkName(decoded);
        }
        Stream.of(decoded, asInPhp(decoded)).distinct().forEach(reading -> addAs(reading, value));
    }

    /** PHP reads a dot, a space or an unclosed bracket as an underscore, except between brackets. */
    private static String asInPhp(String name) {
        int open = name.indexOf('[');
        int end = open >= 0 && name.indexOf(']', open) > 0 ? open : name.length();
        return name.substring(0, end)
                        .stripLeading()
                        .replace('.', '_')
                        .replace(' ', '_')
                        .replace('[', '_')
                + name.substring(end);
    }

    /** Some servers end a name at a control character, and others drop that character. */
    void checkName(String name) {
        if (!required.isEmpty() && hasControl(name)) {
            throw new BadInputException("The name of a field has a control character");
        }
    }

    private static boolean hasControl(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isISOControl(text.charAt(i))) {
                return true;
            }
        }
        return false;
    }

    private void addAs(String name, Supplier<@Nullable String> value) {
        List<String> path = path(name);
        if (wants(path)) {
            add(path, name.contains("[]") ? null : value.get());
        }
        attributesByPath.keySet().stream()
                .filter(wanted -> isInside(path, wanted))
                .forEach(wanted -> add(wanted, null));
    }

    /** Takes in a wanted field. The value is null if it cannot be read as text. */
    void add(List<String> path, @Nullable String value) {
        for (String attribute : requireNonNull(attributesByPath.get(path))) {
            String flaw = null;
            if (value == null) {
                flaw = "must be text in UTF-8, a number, true or false";
            } else if (value.length() > MAX_VALUE_LENGTH) {
                flaw = "is longer than " + MAX_VALUE_LENGTH + " characters";
            } else if (hasControl(value)) {
                flaw = "has a control character";
            } else if (!values.computeIfAbsent(attribute, first -> value).equals(value)) {
                flaw = "is sent twice with different values";
            }
            if (flaw != null && required.contains(attribute)) {
                throw new BadInputException(
                        "The field " + Words.quote(attribute.substring(Request.BODY.length())) + " " + flaw);
            } else if (flaw != null) {
                values.put(attribute, "");
            }
        }
    }

    Map<String, String> values() {
        return values;
    }
}
