package dev.sluice.rules.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.Plans;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Warning;
import dev.sluice.rules.file.yaml.YamlDocument;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.request.Request;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class RulesFileTest {
    private static final String CLEAN = """
            tiers:
              - name: vip
                match: {client: [zoë, 007, no, 1e3]}
            rules:
              - name: búsqueda
                limits: [3/10s]
                overrides:
                  - {match: {tier: vip}, limits: 9/10s}
            """;

    @TempDir
    Path folder;

    private RuleSet load(byte[] bytes) throws IOException {
        return RuleSetReader.load(Files.write(folder.resolve("rules.yaml"), bytes));
    }

    private static List<String> mistakes(String text) {
        try {
            RuleSetReader.parse(text);
            return List.of();
        } catch (InvalidRulesException e) {
            return e.mistakes();
        }
    }

    static Stream<byte[]> savedForms() {
        String json = """
                {
                \t"tiers": [{"name": "vip", "match": {"client": ["zo\\u00eb", "007", "no", 1e3]}}],
                \t"rules":\t[{"name":"búsqueda","limits":["3\\/10s"],
                \t\t"overrides": [{"match": {"tier": "vip"}, "limits": "9/10s"}]}]
                }
                """;
        return Stream.of(
                CLEAN.getBytes(UTF_8),
                ("\uFEFF" + CLEAN).getBytes(UTF_8),
                CLEAN.replace("\n", "\r\n").getBytes(UTF_8),
                ("\n---\n# comment\n" + CLEAN.replace("\n", "  \n\n")).getBytes(UTF_8),
                ("\uFEFF" + CLEAN).getBytes(Charset.forName("UTF-16LE")),
                json.getBytes(UTF_8));
    }

    @ParameterizedTest
    @MethodSource("savedForms")
    void aFileMeansTheSameHoweverItIsSaved(byte[] saved) throws IOException {
        RuleSet rules = load(saved);
        assertThat(Stream.of("zoë", "007", "no", "1e3", "7", "false", "1000")
                        .map(client -> new Plans(rules, 1, null)
                                .charge("búsqueda", Request.EMPTY.with("client", client))
                                .limits()
                                .get(0)
                                .count()))
                .containsExactly(9L, 9L, 9L, 9L, 3L, 3L, 3L);
    }

    @ParameterizedTest
    @CsvSource({
        "3/10s,3/10s",
        "500/s,500/1s",
        "60/minute,60/1m",
        "100/15m,100/15m",
        "1000/hour,1000/1h",
        "5000/day,5000/1d",
        "5/2d,5/2d",
        "100/250ms,100/250ms",
        "60 per minute,60/1m",
        "60 PER 2 Minutes,60/2m",
        "' 7 / 30 secs ',7/30s",
        "0/s,0/1s",
        "1_000_000_000/366 days,1000000000/366d"
    })
    void readsLimitsAsPeopleTypeThem(String typed, String meant) {
        assertThat(Quantities.limit(typed, Algorithm.SLIDING_WINDOW, false)).hasToString(meant);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            limit: 3/s                                  | unknown key "limit"
            limits: 4/s                                 | the key "limits" is repeated
            per: [global, client]                       | either global or
            per: client, api                            | as a list
            algorithm: leaky                            | one of sliding-window, token-bucket, fixed-window
            status: 200                                 | from 400 to 599
            cost: -1                                    | from 0 to 1000000000
            shadow: maybe                               | true or false
            match: {tier: gold}                         | nothing sets the tier "gold"
            match: {ip: 10.0.0.0/33}                    | not an IP address
            match: {ip: example.com}                    | not an IP address
            match: {path: search}                       | starts with /
            match: {path: /a**}                         | whole segments
            match: {Path: /a}                           | lower case
            match: {path\u00a0: /a}                     | invisible character
            per:\u00a0ip                                | no-break space
            match: {path: "/a, /b"}                     | several paths as a list
            match: {path: "/users/:id"}                 | write * for a segment
            overdraft: 5                                | overdraft needs sync: lease
            queue: {size: 5}                            | a queue needs "wait"
            match: {client: []}                         | client needs a value
            match: {client: *}                          | needs quotes
            match: {host: "a.example, b.example"}       | not a host name
            except: {}                                  | every request
            overrides: [{match: {api: a}}]              | needs "limits" or "cost"
            overrides: [{match: {}, limits: 3}]         | is not a limit
            overrides: [{match: {}, limits: 3/367d}]    | from 1ms to 366d
            overrides: [{match: {}, limits: 3/0s}]      | from 1ms to 366d
            overrides: [{match: {}, limits: 3/1.5s}]    | whole number of
            overrides: [{match: {}, limits: 3/month}]   | needs algorithm: fixed-window
            overrides: [{match: {}, limits: 3/s burst 5}]   | needs algorithm: token-bucket
            overrides: [{match: {}, limits: [3/s, 4/1s]}]   | the same window
            overrides: [{match: {}, limits: 1000000001/s}]  | from 0 to 1000000000
            """)
    void namesTheLineAndTheCause(String line, String cause) {
        assertThat(mistakes("rules:\n  - name: a\n    limits: 3/s\n    " + line + "\n"))
                .singleElement()
                .asString()
                .startsWith("rules:4: ")
                .contains(cause);
    }

    @Test
    void mistakesOutsideOneKey() {
        assertThat(
                        mistakes(
                                "{headers: {Client: X-Key}, rules: [{name: a, limits: 1/s, sync: lease, algorithm: token-bucket}]}"))
                .containsExactly(
                        "rules:1: write \"Client\" in lower case",
                        "rules:1: sync: lease needs algorithm: sliding-window");
    }

    @Test
    void reportsEveryMistakeInOrder() {
        assertThat(mistakes("""
                tiers:
                  - {name: free}
                  - {name: vip, match: {client: ana}}
                rules:
                  - {name: a, limits: 3/s}
                  - {name: a}
                """))
                .containsExactly(
                        "rules:3: the tier \"vip\" can never match: \"free\" comes before it and matches every request",
                        "rules:6: a rule needs \"limits\"",
                        "rules:6: two rules are named \"a\"");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "# nothing\n", "rules: []", "rules:", "{}"})
    void aFileWithoutRulesIsAMistake(String text) {
        assertThat(mistakes(text)).containsExactly("rules:1: the file has no rules");
    }

    @Test
    void refusesFilesThatAreHugeRunawayOrNotText() {
        assertThatThrownBy(() -> load(new byte[YamlDocument.MAX_BYTES + 1])).hasMessageContaining("larger than 32 MB");
        assertThatThrownBy(() -> load(CLEAN.getBytes(ISO_8859_1))).hasMessageContaining("not UTF-8");
        assertThat(mistakes("rules: " + "[".repeat(100_000)).get(0)).contains("20 levels of nesting");
        String clients = "&c [" + "a,".repeat(50_000) + "]";
        String rule = "- {name: r, limits: 1/s, match: {client: *c}}\n";
        assertThat(mistakes("tiers: [{name: t, match: {client: " + clients + "}}]\nrules:\n" + rule.repeat(900)))
                .anyMatch(mistake -> mistake.contains("with its aliases"));
        assertThat(mistakes("rules: &loop [*loop]")).isNotEmpty();
    }

    @Test
    void aMistakeNeverCarriesControlCharacters() {
        assertThat(mistakes("rules: [{name: a, limits: \"\\e[2J\\n\"}]").get(0))
                .contains("\\u001b")
                .doesNotContain("\u001b", "\n");
    }

    @Test
    void anEditIsTakenOnceItStandsStillAndABadOneIsReportedOnce() throws IOException {
        Path path = Files.writeString(folder.resolve("rules.yaml"), CLEAN);
        RulesFile file = new RulesFile(path, () -> Long.MAX_VALUE, rules -> rules);
        file.load();
        assertThat(file.poll()).isNull();

        Files.writeString(path, "rules: [");
        assertThat(file.poll()).isNull();
        assertThatThrownBy(file::poll).isInstanceOf(InvalidRulesException.class);
        assertThat(file.poll()).isNull();
        assertThat(file.failures()).isEqualTo(1);

        Files.writeString(path, "rules: [{name: edited, limits: 1/s}]");
        assertThat(file.poll()).isNull();
        assertThat(file.poll().rules()).extracting(Rule::name).containsExactly("edited");
        assertThat(file.failure()).isNull();
    }

    @Test
    void aFieldThatOnlyIgnoreCaseNamesIsTakenForASlip() {
        assertThat(RuleSetReader.parse("{ignore-case: body.username, rules: [{name: a, per: body.email, limits: 1/s}]}")
                        .warnings())
                .singleElement()
                .matches(Warning::typo);
    }

    @Test
    void everyExampleInTheManualLoads() throws IOException {
        List<String> examples = new ArrayList<>();
        try (Stream<Path> docs = Files.walk(Path.of("docs"))) {
            for (Path page : Stream.concat(docs.filter(Files::isRegularFile), Stream.of(Path.of("README.md")))
                    .toList()) {
                if (page.toString().endsWith(".yaml") && !page.endsWith("keys.yaml")) {
                    assertThat(RuleSetReader.load(page).warnings()).isEmpty();
                } else if (page.toString().endsWith(".md")) {
                    Pattern.compile("```yaml\n(.*?)```", Pattern.DOTALL)
                            .matcher(Files.readString(page))
                            .results()
                            .forEach(block -> examples.add(block.group(1)));
                }
            }
        }
        assertThat(examples)
                .hasSizeGreaterThan(4)
                .allSatisfy(example ->
                        assertThat(RuleSetReader.parse(example).warnings()).isEmpty());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            per: clinet                                | did you mean "client"   | true
            match: {methd: POST}                       | did you mean "method"   | true
            except: {paths: /a}                        | did you mean "path"     | true
            per: globl                                 | did you mean "global"   | true
            per: modle                                 | did you mean "model"    | true
            per: tenant                                | list it under attributes | false
            per: id                                    | list it under attributes | false
            per: ip/200                                | nothing supplies        | false
            overrides: [{match: {}, limits: 5/1M}]     | means minutes           | false
            """)
    void warnsOfWhatIsLegalButProbablyWrong(String line, String cause, boolean typo) {
        assertThat(RuleSetReader.parse("attributes: [model]\nrules:\n  - name: a\n    limits: 3/s\n    " + line + "\n")
                        .warnings())
                .singleElement()
                .satisfies(warning -> assertThat(warning.text())
                        .startsWith("rules:5: warning: ")
                        .contains(cause))
                .returns(typo, Warning::typo);
    }

    /** The file has each rules file of the first release's manual, with a line of dashes between them. */
    @Test
    void everyExampleOfTheFirstReleaseStillLoads() throws IOException {
        assertThat(Files.readString(Path.of("src/test/resources/rules-format-1.txt"))
                        .split("(?m)^-----\n", -1))
                .hasSizeGreaterThan(8)
                .allSatisfy(example -> assertThat(mistakes(example)).isEmpty());
    }
}
