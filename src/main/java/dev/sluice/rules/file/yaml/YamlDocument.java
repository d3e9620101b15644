package dev.sluice.rules.file.yaml;

import dev.sluice.rules.Warning;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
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
public final class YamlDocument {
    public static final int MAX_BYTES = 32 << 20;

    /** What each use of a value takes in the new rules and in the previous ones. An alias can use a long list many times. */
    private static final int COMPILED_VALUE_BYTES = 80;

    private static final int MAX_MISTAKES = 1_000;
    private static final int MAX_WARNINGS = 100;

    /** Aliases can make a short file say the same long list many times over. */
    private static final int MAX_VALUES = 4_000_000;

    private static final Pattern JSON_START = Pattern.compile("\\s*+\\{\\s*+\"");

    private record Mistake(int line, String cause) {
        boolean isNearAny(Collection<Mistake> others) {
            return others.stream().anyMatch(other -> Math.abs(other.line - line) <= 2);
        }
    }

    private final String name;
    private final Set<Mistake> mistakes = new LinkedHashSet<>();
    private final Set<Mistake> oddSpaces = new LinkedHashSet<>();
    private final List<Map.Entry<Integer, Warning>> warnings = new ArrayList<>();
    private int values;

    private final HeapBudget heap;
    private final Function<List<String>, RuntimeException> failure;

    /** {@code failure} makes the exception that reports the mistakes. */
    public YamlDocument(String name, HeapBudget heap, Function<List<String>, RuntimeException> failure) {
        this.name = name;
        this.heap = heap;
        this.failure = failure;
    }

    public YamlValue parse(InputStream in, String ifEmpty) throws IOException {
        return parse(in, ifEmpty, null);
    }

    /** Reads a list without holding all of it. {@code items} gets each item, and says how many bytes it has kept. */
    public void forEachItem(InputStream in, String ifEmpty, ToLongFunction<YamlValue> items) throws IOException {
        YamlValue rest = parse(in, ifEmpty, item -> items.applyAsLong(new YamlValue(this, item, "an item")));
        rest.list().forEach(only -> only.takes(items.applyAsLong(only)));
    }

    /** A map of further maps, lists and plain values, as if the document had it on this line. */
    public YamlValue valueOf(int line, Map<String, Object> map) {
        return new YamlValue(this, YamlNode.of(line, map), "a value");
    }

    private YamlValue parse(InputStream in, String ifEmpty, @Nullable ToLongFunction<YamlNode> items)
            throws IOException {
        LoaderOptions options = new LoaderOptions();
        options.setCodePointLimit(MAX_BYTES);
        String text = text(in);
        long textBytes = HeapBudget.textBytes(text);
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
        return new YamlValue(this, root, "the file");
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

    void mistake(int line, String cause) {
        mistakes.add(new Mistake(line, cause));
        if (mistakes.size() == MAX_MISTAKES) {
            throw fatal(line, "checking stopped here, after " + MAX_MISTAKES + " mistakes");
        }
    }

    public void warn(int line, String cause, boolean typo) {
        if (warnings.size() < (typo ? 2 : 1) * MAX_WARNINGS) {
            warnings.add(Map.entry(
                    line, new Warning(name + ":" + (line + 1) + ": warning: " + Words.printable(cause), typo)));
        }
    }

    /** In the order of the file. */
    public List<Warning> warnings() {
        return warnings.stream()
                .sorted(Map.Entry.comparingByKey())
                .map(Map.Entry::getValue)
                .distinct()
                .toList();
    }

    /** Throws if any mistake was noted. */
    public void failOnMistakes() {
        if (!mistakes.isEmpty()) {
            throw failure();
        }
    }

    /** Notes that this many more values have been read. */
    void count(int line, int more) {
        values += more;
        if (values > MAX_VALUES) {
            throw fatal(line, "the file, with its aliases, holds over " + MAX_VALUES + " values");
        }
        take(line, (long) more * COMPILED_VALUE_BYTES);
    }

    void take(int line, long bytes) {
        try {
            heap.take(bytes);
        } catch (BadInputException e) {
            throw fatal(line, e.getMessage());
        }
    }

    private RuntimeException fatal(int line, String cause) {
        mistakes.add(new Mistake(line, cause));
        return failure();
    }

    private RuntimeException failure() {
        // The parser may notice an odd space a line or two later. What it says about such a line only misleads.
        List<Mistake> causes =
                oddSpaces.stream().filter(odd -> odd.isNearAny(mistakes)).toList();
        Stream<Mistake> others = mistakes.stream().filter(mistake -> !mistake.isNearAny(causes));
        return failure.apply(Stream.concat(causes.stream(), others)
                .sorted(Comparator.comparingInt(Mistake::line))
                .map(mistake -> name + ":" + (mistake.line() + 1) + ": " + Words.printable(mistake.cause()))
                .toList());
    }
}
