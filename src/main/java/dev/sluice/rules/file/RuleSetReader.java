package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.Cors;
import dev.sluice.rules.ErrorFormat;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.Identity;
import dev.sluice.rules.Prices;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Tier;
import dev.sluice.rules.Warning;
import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Glob;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.PathCase;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the top level of a rules file: its headers, its tiers and the list of its rules. */
public final class RuleSetReader {

    private static final Pattern HEADER_NAME = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]+");

    private final YamlDocument document;

    private final Path folder;
    private final HeapUse heap;
    private final Consumer<Path> onRead;
    private @Nullable KeysFile keys;

    /** A file's rules, and the tests that it has for them. */
    public record WithTests(RuleSet rules, List<RuleTest> tests) {}

    private interface Reading<T> {
        T read(String name, InputStream in) throws IOException;
    }

    private RuleSetReader(String name, Path folder, HeapUse heap, Consumer<Path> onRead) {
        this.document = new YamlDocument(name, heap);
        this.folder = folder;
        this.heap = heap;
        this.onRead = onRead;
    }

    /** Throws {@link InvalidRulesException} with every mistake in the text. */
    public static RuleSet parse(String text) {
        try {
            return new RuleSetReader("rules", Path.of(""), HeapUse.atStartUp(), file -> {})
                    .read(new ByteArrayInputStream(text.getBytes(UTF_8)))
                    .rules();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Throws {@link InvalidRulesException} with every mistake in the file. */
    public static RuleSet load(Path file) {
        return loadWithTests(file).rules();
    }

    /** The same for a caller that runs the file's tests. */
    public static WithTests loadWithTests(Path file) {
        return load(file, HeapUse.atStartUp(), other -> {});
    }

    /** {@code onRead} hears of each further file that the rules name, just before it is read. */
    static WithTests load(Path file, HeapUse heap, Consumer<Path> onRead) {
        Path folder = file.toAbsolutePath().resolveSibling("");
        return open(file, heap, (name, in) -> new RuleSetReader(name, folder, heap, onRead).read(in));
    }

    private Map<String, Identity.ApiKey> loadKeys(Path file) {
        onRead.accept(file);
        keys = open(file, heap, (name, in) -> new KeysFile(new YamlDocument(name, heap), in));
        return keys.byHash();
    }

    private static <T> T open(Path file, HeapUse heap, Reading<T> reader) {
        String name = Words.printable(file.toString());
        try (InputStream in = Files.newInputStream(file)) {
            return reader.read(name, in);
        } catch (OutOfMemoryError e) {
            // The estimate usually stops a file first. What was built so far is garbage by now.
            throw new InvalidRulesException(List.of(name + ": " + heap.tooLarge()));
        } catch (IOException e) {
            throw new InvalidRulesException(List.of(name + ": " + Words.of(e)));
        }
    }

    private WithTests read(InputStream in) throws IOException {
        YamlNode root = document.parse(in, "the file has no rules");
        Map<String, YamlNode> top = document.map(
                root,
                "the file",
                "headers",
                "attributes",
                "ignore-case",
                "ignore-accents",
                "cors",
                "tiers",
                "rules",
                "identity",
                "errors",
                "prices",
                "tests");
        Identity identity = new IdentityReader(document, folder, this::loadKeys).read(top.get("identity"));
        Set<String> verified = identity.attributes();
        List<HeaderSource> headers = headers(top.get("headers"));
        List<String> listed = names(top.get("attributes"), "attributes");
        List<String> declared = new ArrayList<>(listed);
        headers.forEach(source -> declared.add(source.attribute()));
        declared.addAll(verified);
        Vocabulary vocabulary = new Vocabulary(document, declared);
        vocabulary.confirm(listed);
        Map<String, Set<String>> ignoring = new LinkedHashMap<>();
        for (String key : List.of("ignore-case", "ignore-accents")) {
            ignoring.put(key, new LinkedHashSet<>(names(top.get(key), key)));
        }
        ignoring.forEach(
                (key, names) -> names.forEach(name -> vocabulary.use(requireNonNull(top.get(key)), name, Set.of())));
        Attributes attributes = new Attributes(
                headers,
                requireNonNull(ignoring.get("ignore-case")),
                requireNonNull(ignoring.get("ignore-accents")),
                identity);

        MatchReader matches = new MatchReader(document, attributes, vocabulary);
        List<Tier> tiers = tiers(top.get("tiers"), matches, attributes);
        // A slip in the name is the real mistake then, and is reported where it was made.
        if (declared.stream()
                .noneMatch(name -> name.equals(Request.TIER)
                        || (!listed.contains(name) && Words.isOneSlipApart(name, Request.TIER)))) {
            matches.restrictTiers(tiers.stream().map(Tier::name).collect(Collectors.toSet()));
        }
        Prices prices = new PricesReader(document, matches).read(top.get("prices"));
        RuleReader reader = new RuleReader(
                document,
                matches,
                attributes,
                vocabulary,
                prices,
                document.choice(top.get("errors"), "errors", ErrorFormat.PLAIN, ErrorFormat.values()));
        Cors cors = cors(top.get("cors"), reader);
        List<Rule> rules = reader.readAll(document.list(top.get("rules")));
        if (rules.isEmpty()) {
            document.mistake(top.getOrDefault("rules", root), "the file has no rules");
        }
        List<RuleTest> tests = document.list(top.get("tests")).stream()
                .map(test -> RuleTest.read(document, test, vocabulary))
                .toList();
        document.failOnMistakes();
        if (!tiers.isEmpty()) {
            vocabulary.use(root, Request.TIER, Set.of());
        }
        warnOfSlips(top.get("headers"), headers.stream().map(HeaderSource::attribute), vocabulary);
        warnOfSlips(
                top.get("identity"),
                Stream.ofNullable(identity.jwt()).flatMap(jwt -> jwt.claims().keySet().stream()),
                vocabulary);
        Set<String> lookedAt = Stream.concat(
                        rules.stream().flatMap(Rule::attributes),
                        tiers.stream().flatMap(tier -> tier.match().attributes()))
                .collect(Collectors.toSet());
        ignoring.forEach((key, names) -> names.stream()
                .filter(name -> name.startsWith(Request.BODY)
                        && !lookedAt.contains(name)
                        && !prices.attributes().contains(name))
                .forEach(name -> document.warn(
                        requireNonNull(top.get(key)),
                        "no rule looks at " + Words.quote(name) + "; give the field the same name here as in the rules",
                        true)));
        RuleSet.Usage usage = matches.usage();
        List<Warning> warnings = new ArrayList<>(document.warnings());
        if (keys != null) {
            warnings.addAll(keys.slips(vocabulary, attributes, usage.values()));
        }
        return new WithTests(new RuleSet(attributes, tiers, rules, cors, usage, warnings, root.digest()), tests);
    }

    private void warnOfSlips(@Nullable YamlNode table, Stream<String> supplied, Vocabulary vocabulary) {
        if (table != null) {
            supplied.flatMap(name -> vocabulary.slipIn(name).stream())
                    .forEach(cause -> document.warn(table, cause, true));
        }
    }

    private List<String> names(@Nullable YamlNode list, String what) {
        return document.list(list).isEmpty() ? List.of() : document.values(list, what, Vocabulary::name);
    }

    private @Nullable Cors cors(@Nullable YamlNode node, RuleReader rules) {
        if (node == null) {
            return null;
        }
        Map<String, YamlNode> keys = document.map(node, "cors", "origins");
        document.require(node, keys, "cors", "origins");
        List<YamlNode> preflights = Stream.of("name", Cors.RULE_NAME, "per", Request.IP, "limits", "100/s")
                .<YamlNode>map(text -> new YamlNode.Scalar(node.line(), text))
                .toList();
        return new Cors(
                document.values(keys.get("origins"), "origins", RuleSetReader::origin),
                rules.read(new YamlNode.Mapping(node.line(), preflights)));
    }

    /** A browser sends an origin in lower case, without a final slash or its scheme's usual port. */
    private static Glob origin(String text) {
        if (!text.matches("\\*|[A-Za-z][\\w+.-]*://[^/\\s,]+/?")) {
            throw new BadInputException(Words.quote(text) + " is not an origin such as https://app.example");
        }
        return new Glob(CaseFolding.fold(text)
                .replaceFirst("/$", "")
                .replaceFirst("^(https://.*):443$|^(http://.*):80$", "$1$2"));
    }

    private List<HeaderSource> headers(@Nullable YamlNode node) {
        Map<String, HeaderSource> headers = new LinkedHashMap<>(Map.of(Request.CLIENT, HeaderSource.CLIENT_ID));
        for (YamlNode table : document.list(node)) {
            document.map(table, "headers").forEach((attribute, header) -> {
                if (attribute.equals(Request.REGION)) {
                    document.mistake(
                            header, "a header cannot supply region; set this node's region with sluice.region");
                }
                document.check(
                        header,
                        () -> headers.put(Vocabulary.name(attribute), source(Vocabulary.name(attribute), header)));
            });
        }
        return headers.values().stream()
                .filter(source -> !source.header().equalsIgnoreCase("none"))
                .toList();
    }

    private HeaderSource source(String attribute, YamlNode node) {
        Map<String, YamlNode> keys = node instanceof YamlNode.Mapping
                ? document.map(node, "a header", "header", "from")
                : Map.of("header", node);
        document.require(node, keys, "a header", "header");
        HeaderSource usual = HeaderSource.named(
                attribute, document.value(keys.get("header"), "a header", "none", RuleSetReader::headerName));
        HeaderSource.From[] senders = {HeaderSource.From.TRUSTED_PROXIES, HeaderSource.From.ANYONE};
        return new HeaderSource(
                attribute, usual.header(), document.choice(keys.get("from"), "from", usual.from(), senders));
    }

    static String headerName(String text) {
        if (!HEADER_NAME.matcher(text).matches()) {
            throw new BadInputException(Words.quote(text) + " is not a header name");
        }
        return text;
    }

    private List<Tier> tiers(@Nullable YamlNode list, MatchReader matches, Attributes attributes) {
        Map<String, Tier> tiers = new LinkedHashMap<>();
        String takesAll = null;
        for (YamlNode node : document.list(list)) {
            Map<String, YamlNode> keys = document.map(node, "a tier", "name", "match", "priority");
            document.require(node, keys, "a tier", "name");
            String name =
                    document.value(keys.get("name"), "name", "", text -> attributes.normalize(Request.TIER, text));
            matches.mention(node, Request.TIER, List.of(name));
            Match match = matches.read(keys.get("match"), PathCase.AS_READ, Set.of());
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
