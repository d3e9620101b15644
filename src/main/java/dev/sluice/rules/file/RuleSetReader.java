package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.request.Request;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.RuleSet.HeaderSource;
import dev.sluice.rules.Tier;
import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Match;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the top level of a rules file: its headers, its tiers and the list of its rules. */
public final class RuleSetReader {
    private static final String CLIENT_HEADER = "X-Client-Id";
    private static final Pattern HEADER_NAME = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]+");

    private final YamlDocument document;

    private RuleSetReader(YamlDocument document) {
        this.document = document;
    }

    /** The rules of a service that is given no file. */
    public static RuleSet builtIn() {
        return parse("rules: [{name: default, limits: 3/10s}]");
    }

    /** Throws {@link InvalidRulesException} with every mistake in the text. */
    public static RuleSet parse(String text) {
        return read("rules", text.getBytes(UTF_8), heapForRules());
    }

    /** Throws {@link InvalidRulesException} with every mistake in the file. */
    public static RuleSet load(Path file) {
        return load(file, heapForRules());
    }

    /** The heap that reading rules may take in a process that holds nothing else. */
    static long heapForRules() {
        return Runtime.getRuntime().maxMemory() * 2 / 3;
    }

    static RuleSet load(Path file, long maxHeapBytes) {
        String name = Words.printable(file.toString());
        try (InputStream in = Files.newInputStream(file)) {
            return read(name, in.readNBytes(YamlDocument.MAX_BYTES + 1), maxHeapBytes);
        } catch (OutOfMemoryError e) {
            // The reader's estimate usually stops a file first. What was built so far is garbage by now.
            throw new InvalidRulesException(List.of(name + ": " + YamlNodeReader.tooLarge(maxHeapBytes)));
        } catch (IOException e) {
            throw new InvalidRulesException(List.of(name + ": " + Words.of(e)));
        }
    }

    private static RuleSet read(String name, byte[] bytes, long maxHeapBytes) {
        YamlDocument document = new YamlDocument(name, maxHeapBytes);
        return new RuleSetReader(document).read(document.parse(bytes));
    }

    private RuleSet read(YamlNode root) {
        Map<String, YamlNode> top = document.map(root, "the file", "headers", "tiers", "rules");
        List<HeaderSource> headers = headers(top.get("headers"));
        List<Tier> tiers = tiers(top.get("tiers"));
        Set<String> tierNames = tiers.stream().map(Tier::name).collect(Collectors.toSet());
        boolean anyTier = headers.stream().anyMatch(source -> source.attribute().equals(Request.TIER));
        RuleReader reader =
                new RuleReader(document, new MatchReader(document, tier -> anyTier || tierNames.contains(tier)));
        List<Rule> rules =
                document.list(top.get("rules")).stream().map(reader::read).toList();
        if (rules.isEmpty()) {
            document.mistake(top.getOrDefault("rules", root), "the file has no rules");
        }
        document.failOnMistakes();
        return new RuleSet(headers, tiers, rules);
    }

    private List<HeaderSource> headers(@Nullable YamlNode node) {
        Map<String, String> headers = new LinkedHashMap<>(Map.of(Request.CLIENT, CLIENT_HEADER));
        for (YamlNode table : document.list(node)) {
            document.map(table, "headers").forEach((attribute, header) -> {
                document.check(header, () -> MatchReader.attribute(attribute));
                if (attribute.equals(Request.REGION)) {
                    document.mistake(header, "region is this node's own: set it with sluice.region");
                }
                headers.put(attribute, document.value(header, "a header", "none", RuleSetReader::headerName));
            });
        }
        return headers.entrySet().stream()
                .filter(source -> !source.getValue().equalsIgnoreCase("none"))
                .map(source -> new HeaderSource(source.getKey(), source.getValue()))
                .toList();
    }

    private static String headerName(String text) {
        if (!HEADER_NAME.matcher(text).matches()) {
            throw new BadInputException(Words.quote(text) + " is not a header name");
        }
        return text;
    }

    private List<Tier> tiers(@Nullable YamlNode list) {
        MatchReader matches = new MatchReader(document, tier -> true);
        Map<String, Tier> tiers = new LinkedHashMap<>();
        String takesAll = null;
        for (YamlNode node : document.list(list)) {
            Map<String, YamlNode> keys = document.map(node, "a tier", "name", "match", "priority");
            document.require(node, keys, "a tier", "name");
            String name = document.value(keys.get("name"), "name", "", text -> text);
            Match match = matches.read(keys.get("match"));
            int priority = (int) document.number(keys.get("priority"), "priority", 0, -1_000_000, 1_000_000);
            if (!name.isEmpty() && tiers.putIfAbsent(name, new Tier(name, match, priority)) != null) {
                document.mistake(node, "two tiers are named " + Words.quote(name));
            }
            if (takesAll == null && !keys.containsKey("match")) {
                takesAll = name;
            } else if (takesAll != null && !match.conditions().stream().allMatch(RuleSetReader::isOnTier)) {
                document.mistake(
                        node,
                        "the tier " + Words.quote(name) + " can never match: " + Words.quote(takesAll)
                                + " comes before it and matches every request");
            }
        }
        return List.copyOf(tiers.values());
    }

    private static boolean isOnTier(Condition condition) {
        return condition instanceof Condition.OneOf oneOf && oneOf.attribute().equals(Request.TIER);
    }
}
