package dev.sluice.rules.file;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.InputFormat;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.yaml.snakeyaml.Yaml;

/** Holds the JSON Schema to the reader of rules files. */
class SchemaTest {
    /** Has a map of every kind. */
    private static final String EVERY_MAP = """
            headers: {tenant: {header: X-Tenant}}
            identity: {jwt: {keys: "http://127.0.0.1/keys"}, api-keys: {file: docs/examples/keys.yaml}}
            tiers: [{name: pro}]
            prices: [{input: 1, output: 2}]
            cors: {origins: "*"}
            tests: [{request: {path: /}, admits: 1}]
            rules:
              - {name: a, limits: 1/s, queue: {wait: 1s}, count-when: {status: 401}, overrides: [{match: {tier: pro}, cost: 2}]}
              - {name: b, limits: 1/month, algorithm: fixed-window, resets: {zone: {from: tenant}, day: {from: tenant}}}
            """;

    private static final ObjectMapper JSON = new ObjectMapper();

    private final Schema schema = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7)
            .getSchema(read(Path.of("docs/rules.schema.json")), InputFormat.JSON);

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static JsonNode tree(String rules) throws IOException {
        return rules.matches("(?s)\\s*\\{\\s*\".*") ? JSON.readTree(rules) : JSON.valueToTree(new Yaml().load(rules));
    }

    private static List<String> mistakes(String rules) {
        try {
            var unused = RuleSetReader.parse(rules);
            return List.of();
        } catch (InvalidRulesException e) {
            return e.mistakes();
        }
    }

    /** A whole file, its blocks of YAML, and the strings of a Java source. */
    private static Stream<String> texts(Path file) {
        String text = read(file);
        Stream<String> parts = Pattern.compile(
                        "(?s)```yaml\n(.*?)```|\"\"\"\n(.*?)\"\"\"|\"((?:[^\"\\\\\n]|\\\\.)*+)\"")
                .matcher(text)
                .results()
                .map(part -> part.group(1) != null || !file.toString().endsWith(".java")
                        ? String.valueOf(part.group(1))
                        : javaText(part));
        return file.toString().endsWith(".yaml")
                ? Stream.of(text.replace("file: keys.yaml", "file: docs/examples/keys.yaml"))
                : parts;
    }

    private static String javaText(MatchResult literal) {
        String source =
                literal.group(2) == null ? literal.group(3) : literal.group(2).stripIndent();
        // The compiler takes Unicode escapes out before it reads a string, so translateEscapes does not know them.
        return source.replaceAll("\\\\+u", "u").translateEscapes();
    }

    @Test
    void everyValidRulesFileOfTheDocsAndTheTestsFitsTheSchema() throws IOException {
        try (Stream<Path> docs = Files.walk(Path.of("docs"));
                Stream<Path> sources = Files.walk(Path.of("src"))) {
            assertThat(Stream.concat(docs, sources)
                            .filter(file -> file.toString()
                                    .matches("(?!.*/(node_modules|target)/)(.*\\.(md|yaml)|src/test/.*\\.java)"))
                            .flatMap(SchemaTest::texts)
                            .filter(text ->
                                    text.contains("rules") && mistakes(text).isEmpty()))
                    .hasSizeGreaterThan(100)
                    .allSatisfy((String text) ->
                            assertThat(schema.validate(tree(text))).as(text).isEmpty());
        }
    }

    @Test
    void theSchemaHasExactlyTheKeysThatTheReaderKnows() throws IOException {
        JsonNode file = tree(EVERY_MAP);
        assertThat(mistakes(file.toString())).isEmpty();
        Set<String> kinds = new HashSet<>();
        maps(file).forEach(map -> {
            map.put("unheard-of", "x");
            Matcher known = Pattern.compile("unknown key \"unheard-of\"; (.+) takes (.+)")
                    .matcher(String.join("\n", mistakes(file.toString())));
            boolean closed = known.find();
            assertThat(rejects(file, "unheard-of")).as(map.toString()).isEqualTo(closed);
            map.remove("unheard-of");
            for (String key : closed ? known.group(2).split(", ", -1) : new String[0]) {
                kinds.add(known.group(1));
                if (!map.has(key)) {
                    map.put(key, "x");
                    assertThat(rejects(file, key))
                            .as(key + " of " + known.group(1))
                            .isFalse();
                    map.remove(key);
                }
            }
        });
        assertThat(schema.validate(file)).isEmpty();
        assertThat(kinds).hasSize(16);
    }

    private boolean rejects(JsonNode file, String key) {
        return schema.validate(file).stream()
                .anyMatch(
                        error -> "additionalProperties".equals(error.getKeyword()) && key.equals(error.getProperty()));
    }

    private static List<ObjectNode> maps(JsonNode node) {
        return Stream.concat(
                        node instanceof ObjectNode map ? Stream.of(map) : Stream.empty(),
                        node.valueStream().flatMap(child -> maps(child).stream()))
                .toList();
    }
}
