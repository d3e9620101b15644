package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.UTF_8;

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
import dev.sluice.rules.file.yaml.HeapBudget;
import dev.sluice.rules.file.yaml.YamlDocument;
import dev.sluice.rules.file.yaml.YamlMap;
import dev.sluice.rules.file.yaml.YamlValue;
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
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the top level of a rules file: its headers, its tiers and the list of its rules. */
public final class RuleSetReader {

    private static final Pattern HEADER_NAME = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]+");

    private final YamlDocument document;

    private final Path folder;
    private final HeapBudget heap;
    private final Consumer<Path> onRead;
    private @Nullable KeysFile keys;

    /** A file's rules, and the tests that it has for them. */
    public record WithTests(RuleSet rules, List<RuleTest> tests) {}

    private interface Reading<T> {
        T read(YamlDocument document, InputStream in) throws IOException;
    }

    private RuleSetReader(YamlDocument document, Path folder, HeapBudget heap, Consumer<Path> onRead) {
        this.document = document;
        this.folder = folder;
        this.heap = heap;
        this.onRead = onRead;
    }

    /** Throws {@link InvalidRulesException} with every mistake in the text. */
    public static RuleSet parse(String text) {
        HeapBudget heap = HeapUse.atStartUp();
        YamlDocument document = new YamlDocument("rules", heap, InvalidRulesException::new);
        try {
            return new RuleSetReader(document, Path.of(""), heap, file -> {})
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
    static WithTests load(Path file, HeapBudget heap, Consumer<Path> onRead) {
        Path folder = file.toAbsolutePath().resolveSibling("");
        return open(file, heap, (document, in) -> new RuleSetReader(document, folder, heap, onRead).read(in));
    }

    private Map<String, Identity.ApiKey> loadKeys(Path file) {
        onRead.accept(file);
        keys = open(file, heap, KeysFile::new);
        return keys.byHash();
    }

    private static <T> T open(Path file, HeapBudget heap, Reading<T> reader) {
        String name = Words.printable(file.toString());
        try (InputStream in = Files.newInputStream(file)) {
            return reader.read(new YamlDocument(name, heap, InvalidRulesException::new), in);
        } catch (OutOfMemoryError e) {
            // The estimate usually stops a file first. What was built so far is garbage by now.
            throw new InvalidRulesException(List.of(name + ": " + heap.tooLarge()));
        } catch (IOException e) {
            throw new InvalidRulesException(List.of(name + ": " + Words.of(e)));
        }
    }

    private WithTests read(InputStream in) throws IOException {
        YamlValue root = document.parse(in, "the file has no rules");
        YamlMap top = root.map(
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
        Identity identity = new IdentityReader(folder, this::loadKeys).read(top.get("identity"));
        List<HeaderSource> headers = headers(top.get("headers"));
        Set<String> supplied = new HashSet<>(identity.attributes());
        headers.forEach(source -> supplied.add(source.attribute()));
        Set<String> listed = names(top.get("attributes"));
        Vocabulary vocabulary = new Vocabulary(supplied, listed);
        Set<String> ignoringCase = names(top.get("ignore-case"));
        Set<String> ignoringAccents = names(top.get("ignore-accents"));
        ignoringCase.forEach(name -> vocabulary.use(top.get("ignore-case"), name, Set.of()));
        ignoringAccents.forEach(name -> vocabulary.use(top.get("ignore-accents"), name, Set.of()));
        Attributes attributes = new Attributes(headers, ignoringCase, ignoringAccents, identity);

        MatchReader matches = new MatchReader(attributes, vocabulary);
        List<Tier> tiers = tiers(top.get("tiers"), matches, attributes);
        // A slip in the name "tier" is the real mistake, and is reported where it was made.
        boolean slip =
                supplied.stream().anyMatch(name -> !listed.contains(name) && Words.isOneSlipApart(name, Request.TIER));
        if (!supplied.contains(Request.TIER) && !listed.contains(Request.TIER) && !slip) {
            matches.restrictTiers(tiers.stream().map(Tier::name).collect(Collectors.toSet()));
        }
        Prices prices = MeteringReader.prices(top.get("prices"), matches);
        ErrorFormat errors = top.get("errors").choice(ErrorFormat.PLAIN, ErrorFormat.values());
        RuleReader reader = new RuleReader(matches, attributes, vocabulary, prices, errors);
        Cors cors = top.has("cors") ? cors(top.get("cors"), reader) : null;
        List<Rule> rules = reader.readAll(top.get("rules"));
        if (rules.isEmpty()) {
            top.entries().getOrDefault("rules", root).mistake("the file has no rules");
        }
        List<RuleTest> tests = top.get("tests").list().stream()
                .map(test -> RuleTest.read(test, vocabulary))
                .toList();
        document.failOnMistakes();

        if (!tiers.isEmpty()) {
            vocabulary.use(root, Request.TIER, Set.of());
        }
        headers.forEach(source -> vocabulary.warnOfSlip(top.get("headers"), source.attribute()));
        if (identity.jwt() != null) {
            identity.jwt().claims().keySet().forEach(name -> vocabulary.warnOfSlip(top.get("identity"), name));
        }
        Set<String> lookedAt = new HashSet<>(prices.attributes());
        rules.stream().flatMap(Rule::attributes).forEach(lookedAt::add);
        tiers.stream().flatMap(tier -> tier.match().attributes()).forEach(lookedAt::add);
        warnOfUnseenFields(top.get("ignore-case"), ignoringCase, lookedAt);
        warnOfUnseenFields(top.get("ignore-accents"), ignoringAccents, lookedAt);
        RuleSet.Usage usage = matches.usage();
        List<Warning> warnings = new ArrayList<>(document.warnings());
        if (keys != null) {
            warnings.addAll(keys.slips(vocabulary, attributes, usage.values()));
        }
        return new WithTests(new RuleSet(attributes, tiers, rules, cors, usage, warnings, root.digest()), tests);
    }

    private static void warnOfUnseenFields(YamlValue list, Set<String> names, Set<String> lookedAt) {
        for (String name : names) {
            if (name.startsWith(Request.BODY) && !lookedAt.contains(name)) {
                list.warn(
                        "no rule looks at " + Words.quote(name) + "; give the field the same name here as in the rules",
                        true);
            }
        }
    }

    private static Set<String> names(YamlValue list) {
        return list.list().isEmpty() ? Set.of() : new LinkedHashSet<>(list.parseAll(Vocabulary::name));
    }

    private Cors cors(YamlValue cors, RuleReader rules) {
        YamlMap keys = cors.map("cors", "origins").require("origins");
        YamlValue preflights =
                document.valueOf(cors.line(), Map.of("name", Cors.RULE_NAME, "per", Request.IP, "limits", "100/s"));
        return new Cors(keys.get("origins").parseAll(RuleSetReader::origin), rules.read(preflights));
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

    private static List<HeaderSource> headers(YamlValue tables) {
        Map<String, HeaderSource> headers = new LinkedHashMap<>(Map.of(Request.CLIENT, HeaderSource.CLIENT_ID));
        for (YamlValue table : tables.list()) {
            table.map("headers").forEach((typed, header) -> {
                String attribute = Vocabulary.name(typed);
                if (attribute.equals(Request.REGION)) {
                    header.mistake("a header cannot supply region; set this node's region with sluice.region");
                }
                headers.put(attribute, source(attribute, header));
            });
        }
        return headers.values().stream()
                .filter(source -> !source.header().equalsIgnoreCase("none"))
                .toList();
    }

    private static HeaderSource source(String attribute, YamlValue value) {
        YamlMap keys = value.mapIfAny("a header", "header", "from").require("header");
        YamlValue header = value.isMap() ? keys.get("header") : value;
        HeaderSource usual =
                HeaderSource.named(attribute, header.named("a header").parse("none", RuleSetReader::headerName));
        HeaderSource.From[] senders = {HeaderSource.From.TRUSTED_PROXIES, HeaderSource.From.ANYONE};
        return new HeaderSource(attribute, usual.header(), keys.get("from").choice(usual.from(), senders));
    }

    static String headerName(String text) {
        if (!HEADER_NAME.matcher(text).matches()) {
            throw new BadInputException(Words.quote(text) + " is not a header name");
        }
        return text;
    }

    private static List<Tier> tiers(YamlValue list, MatchReader matches, Attributes attributes) {
        Map<String, Tier> tiers = new LinkedHashMap<>();
        String takesAll = null;
        for (YamlValue tier : list.list()) {
            YamlMap keys = tier.map("a tier", "name", "match", "priority").require("name");
            String name = keys.get("name").parse("", text -> attributes.normalize(Request.TIER, text));
            matches.mention(tier, Request.TIER, List.of(name));
            Match match = matches.read(keys.get("match"), PathCase.AS_READ, Set.of());
            int priority = (int) keys.get("priority").number(0, -1_000_000, 1_000_000);
            if (!name.isEmpty() && tiers.putIfAbsent(name, new Tier(name, match, priority)) != null) {
                tier.mistake("two tiers are named " + Words.quote(name));
            }
            if (takesAll == null && !keys.has("match")) {
                takesAll = name;
            } else if (takesAll != null && !match.conditions().stream().allMatch(RuleSetReader::isOnTier)) {
                tier.mistake("the tier " + Words.quote(name) + " can never match: " + Words.quote(takesAll)
                        + " comes before it and matches every request");
            }
        }
        return List.copyOf(tiers.values());
    }

    private static boolean isOnTier(Condition condition) {
        return condition instanceof Condition.OneOf oneOf && oneOf.attribute().equals(Request.TIER);
    }
}
