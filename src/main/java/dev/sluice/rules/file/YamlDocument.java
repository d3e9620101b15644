package dev.sluice.rules.file;

import dev.sluice.rules.Warning;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A YAML or JSON file as maps, lists and text, and the mistakes found in it so far.
 *
 * <p>Values stay text as typed. A reader that meets a mistake notes it and goes on, so that one run reports them all.
 */
final class YamlDocument {
    public static final int MAX_BYTES = 32 << 20;

    /** What each use of a value takes in the new rules and in the previous ones. An alias can use a long list many times. */
    private static final int COMPILED_VALUE_BYTES = 80;

    private static final int MAX_MISTAKES = 1_000;
    private static final int MAX_WARNINGS = 100;

    /** Aliases can make a short file say the same long list many times over. */
    private static final int MAX_VALUES = 4_000_000;

    private static final Pattern JSON_START = Pattern.compile("\\s*+\\{\\s*+\"");

    private record Mistake(int line, String cause) {}

    private final String name;
    private final Set<Mistake> mistakes = new LinkedHashSet<>();
    private final Set<Mistake> oddSpaces = new LinkedHashSet<>();
    private final List<Map.Entry<Integer, Warning>> warnings = new ArrayList<>();
    private int values;

    private final HeapUse heap;

    YamlDocument(String name, HeapUse heap) {
        this.heap = heap;
        this.name = name;
    }

    YamlNode parse(InputStream in, String ifEmpty) throws IOException {
        return parse(in, ifEmpty, null);
    }

    /** Reads a list without holding all of it. {@code items} gets each item, and says how many bytes it has kept. */
    void forEachItem(InputStream in, String ifEmpty, ToLongFunction<YamlNode> items) throws IOException {
        list(parse(in, ifEmpty, items)).forEach(only -> take(only, items.applyAsLong(only)));
    }

    private YamlNode parse(InputStream in, String ifEmpty, @Nullable ToLongFunction<YamlNode> items)
            throws IOException {
        LoaderOptions options = new LoaderOptions();
        options.setCodePointLimit(MAX_BYTES);
        String text = text(in);
        long textBytes = YamlNodeReader.textBytes(text);
        findOddSpaces(text);
        StreamReader reader = new StreamReader(asYaml(text));
        YamlNode root;
        try {
            // Decoding the text has just needed three copies of it.
            heap.take(3 * textBytes);
            heap.giveBack(2 * textBytes);
            root = new YamlNodeReader(new ParserImpl(reader, options), heap, items).document();
            heap.giveBack(textBytes);
        } catch (BadInputException e) {
            throw fatal(reader.getLine(), e.getMessage());
        } catch (MarkedYAMLException e) {
            throw fatal(
                    e.getProblemMark() == null
                            ? reader.getLine()
                            : e.getProblemMark().getLine(),
                    describe(e));
        } catch (YAMLException e) {
            throw fatal(reader.getLine(), String.valueOf(e.getMessage()));
        }
        if (root == null) {
            throw fatal(0, ifEmpty);
        }
        return root;
    }

    private String text(InputStream in) throws IOException {
        byte[] bytes = in.readNBytes(MAX_BYTES + 1);
        if (bytes.length > MAX_BYTES) {
            throw fatal(0, "the file is larger than " + (MAX_BYTES >> 20) + " MB");
        }
        StringWriter text = new StringWriter(bytes.length);
        try {
            new UnicodeReader(new ByteArrayInputStream(bytes)).transferTo(text);
        } catch (IOException e) {
            throw fatal(0, "the file is not UTF-8 text; save it as UTF-8");
        }
        return text.toString();
    }

    /** Text pasted from a web page often has such a space where YAML needs a plain one, and YAML's errors never say so. */
    private void findOddSpaces(String text) {
        int line = 0;
        for (int i = 0; i < text.length() && oddSpaces.size() < MAX_WARNINGS; i++) {
            char c = text.charAt(i);
            line += c == '\n' ? 1 : 0;
            if (c > 0x7f && Character.isSpaceChar(c) && (i == 0 || ":-, \n".indexOf(text.charAt(i - 1)) >= 0)) {
                oddSpaces.add(new Mistake(
                        line,
                        "this line has a no-break space, or another special space (U+%04X); replace it with an ordinary one"
                                .formatted((int) c)));
            }
        }
    }

    /** JSON is YAML, but for tabs as indentation and the escape {@code \/}. */
    private static String asYaml(String text) {
        return JSON_START.matcher(text).lookingAt()
                ? text.replace('\t', ' ').replace("\\\\", "\\x5c").replace("\\/", "/")
                : text;
    }

    private static String describe(MarkedYAMLException e) {
        if (e.getContext() == null) {
            return "not valid YAML: " + e.getProblem();
        } else if (e.getContext().contains("alias")) {
            return "a value that starts with * needs quotes, as in \"*\"";
        }
        String where = e.getContextMark() == null
                ? ""
                : " from line " + (e.getContextMark().getLine() + 1);
        return "not valid YAML: " + e.getProblem() + " (" + e.getContext() + where + ")";
    }

    /** A map's entries. With {@code keys} given, any other key is a mistake. */
    Map<String, YamlNode> map(YamlNode node, String what, String... keys) {
        Map<String, YamlNode> entries = new LinkedHashMap<>();
        if (!(node instanceof YamlNode.Mapping mapping)) {
            mistake(node, what + " must be a map of keys and values");
            return entries;
        }
        List<YamlNode> children = mapping.keysAndValues();
        count(node, children.size() / 2);
        for (int i = 0; i < children.size(); i += 2) {
            String key = value(children.get(i), "a key", "", text -> text);
            if (keys.length > 0 && !Arrays.asList(keys).contains(key)) {
                mistake(
                        children.get(i),
                        "unknown key " + Words.quote(key) + "; " + what + " takes " + String.join(", ", keys));
            } else if (entries.putIfAbsent(key, children.get(i + 1)) != null) {
                mistake(children.get(i), "the key " + Words.quote(key) + " is repeated");
            }
        }
        return entries;
    }

    /** A list's items; none for an absent or blank key. Anything else stands for a list of itself. */
    List<YamlNode> list(@Nullable YamlNode node) {
        if (node instanceof YamlNode.Sequence sequence) {
            count(node, sequence.items().size());
            return sequence.items();
        }
        return node == null
                        || (node instanceof YamlNode.Scalar scalar
                                && scalar.text().isEmpty())
                ? List.of()
                : List.of(node);
    }

    /** The parsed items of a list that may be absent, but not empty. */
    <T> List<T> values(@Nullable YamlNode node, String what, Function<String, T> parser) {
        List<YamlNode> items = list(node);
        if (node != null && items.isEmpty()) {
            mistake(node, what + " needs a value");
        }
        List<T> parsed = new ArrayList<>();
        for (YamlNode item : items) {
            value(item, what, false, text -> parsed.add(parser.apply(text)));
        }
        return parsed;
    }

    /** A parsed value, or the default if it is absent or a mistake. The parser reports one by {@link BadInputException}. */
    <T> T value(@Nullable YamlNode node, String what, T otherwise, Function<String, T> parser) {
        if (node == null) {
            return otherwise;
        }
        return attempt(node, otherwise, () -> {
            if (!(node instanceof YamlNode.Scalar scalar)) {
                throw new BadInputException(what + " must be a single value");
            } else if (scalar.text().isBlank()) {
                throw new BadInputException(what + " needs a value");
            }
            return parser.apply(scalar.text());
        });
    }

    /** The result, or the default if getting it throws {@link BadInputException}, which is then a mistake at the node. */
    <T> T attempt(YamlNode node, T otherwise, Supplier<T> result) {
        try {
            return result.get();
        } catch (BadInputException e) {
            mistake(node, e.getMessage());
            return otherwise;
        }
    }

    long number(@Nullable YamlNode node, String what, long otherwise, long min, long max) {
        return value(node, what, otherwise, text -> Quantities.number(what, text, min, max));
    }

    <E extends Enum<E>> E choice(@Nullable YamlNode node, String what, E otherwise, E[] choices) {
        return value(node, what, otherwise, text -> Words.parse(what, text, choices));
    }

    boolean flag(@Nullable YamlNode node, String what) {
        return value(node, what, false, text -> switch (CaseFolding.lower(text)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw new BadInputException(what + " must be true or false, not " + Words.quote(text));
        });
    }

    /** Notes a mistake for each of these keys that a map lacks. */
    void require(YamlNode node, Map<String, YamlNode> entries, String what, String... keys) {
        for (String key : keys) {
            if (node instanceof YamlNode.Mapping && !entries.containsKey(key)) {
                mistake(node, what + " needs " + Words.quote(key));
            }
        }
    }

    /** Notes a mistake at the node if the check throws {@link BadInputException}. */
    void check(YamlNode node, Runnable check) {
        try {
            check.run();
        } catch (BadInputException e) {
            mistake(node, e.getMessage());
        }
    }

    void mistake(YamlNode node, String cause) {
        mistakes.add(new Mistake(node.line(), cause));
        if (mistakes.size() == MAX_MISTAKES) {
            throw fatal(node.line(), "checking stopped here, after " + MAX_MISTAKES + " mistakes");
        }
    }

    void warn(YamlNode node, String cause, boolean typo) {
        warn(node.line(), cause, typo);
    }

    void warn(int line, String cause, boolean typo) {
        if (warnings.size() < (typo ? 2 : 1) * MAX_WARNINGS) {
            warnings.add(Map.entry(
                    line, new Warning(name + ":" + (line + 1) + ": warning: " + Words.printable(cause), typo)));
        }
    }

    /** In the order of the file. */
    List<Warning> warnings() {
        return warnings.stream()
                .sorted(Map.Entry.comparingByKey())
                .map(Map.Entry::getValue)
                .distinct()
                .toList();
    }

    /** Throws if any mistake was noted. */
    void failOnMistakes() {
        if (!mistakes.isEmpty()) {
            throw failure();
        }
    }

    private void count(YamlNode node, int more) {
        values += more;
        if (values > MAX_VALUES) {
            throw fatal(node.line(), "the file, with its aliases, holds over " + MAX_VALUES + " values");
        }
        take(node, (long) more * COMPILED_VALUE_BYTES);
    }

    /** Notes that what is made of this node takes this much heap, and stops reading if that is too much. */
    void take(YamlNode node, long bytes) {
        try {
            heap.take(bytes);
        } catch (BadInputException e) {
            throw fatal(node.line(), e.getMessage());
        }
    }

    private InvalidRulesException fatal(int line, String cause) {
        mistakes.add(new Mistake(line, cause));
        return failure();
    }

    private InvalidRulesException failure() {
        // The parser may notice an odd space a line or two later. What it says about such a line only misleads.
        List<Mistake> causes = oddSpaces.stream()
                .filter(odd -> mistakes.stream().anyMatch(mistake -> Math.abs(mistake.line() - odd.line()) <= 2))
                .toList();
        return new InvalidRulesException(Stream.concat(
                        causes.stream(),
                        mistakes.stream()
                                .filter(mistake ->
                                        causes.stream().noneMatch(odd -> Math.abs(mistake.line() - odd.line()) <= 2)))
                .sorted(Comparator.comparingInt(Mistake::line))
                .map(mistake -> name + ":" + (mistake.line() + 1) + ": " + Words.printable(mistake.cause()))
                .toList());
    }
}
