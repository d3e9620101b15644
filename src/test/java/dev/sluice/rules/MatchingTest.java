package dev.sluice.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.Plans;
import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MatchingTest {
    /** A request from {@code attribute=value} pairs. */
    static Request request(String attributes) {
        Request request = Request.EMPTY;
        for (String pair : attributes.split(" ", -1)) {
            if (!pair.isEmpty()) {
                request = request.with(pair.split("=", 2)[0], pair.split("=", 2)[1]);
            }
        }
        return request;
    }

    private static List<String> matching(RuleSet rules, Request request) {
        return new Plans(rules, 1, null)
                .charges(request).stream().map(charge -> charge.rule().name()).toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            path: /search/**          | path=/search                       | true
            path: /search/**          | path=/search/a/b?q=1               | true
            path: /search/**          | path=/searches                     | false
            path: /search/**          | path=/x/..;a/%73earch//;b/         | true
            path: /search/**          | path=http://example.com/search/%zz | true
            path: /login              | path=/login//..                    | true
            path: /login              | path=/x%2Fy/../login               | true
            path: /login              | path=/x/..%2Flogin                 | true
            path: /a/*/c              | path=/a/b/c                        | true
            path: /a/*/c              | path=/a/c                          | false
            path: /a/*                | path=/a/                           | false
            path: /**/edit/**/x       | path=/p/edit/edit/q/x              | true
            path: /**/edit            | path=/p/edit/q                     | false
            path: /                   | path=/a/../?x                      | true
            path: /café               | path=/caf%C3%A9                    | true
            path: /**                 | client=ana                         | false
            path: /login              | path=/LOGIN                        | true
            path: /Straße/*           | path=/STRASSE/x                    | true
            path: /login*             | path=/login.json                   | true
            path: /login*             | path=/login/more                   | false
            path: /*/r7/**            | path=/a/R7/b                       | true
            path: /*/r7/**            | path=/r7/a                         | false
            path: "**/*.png"          | path=/a/b.png                      | true
            client: trial-*           | client=trial-7                     | true
            client: trial-*           | client=a-trial-7                   | false
            client: "a*b*a"           | client=aba                         | true
            client: "ab*ba"           | client=aba                         | false
            client: a\\*              | client=a*                          | true
            client: a\\*              | client=ab                          | false
            ua: "*bot*"               | ua=Googlebot/2.1                   | true
            host: "*.example.com"     | host=A.example.com:80              | true
            ip: 10.1.*                | ip=10.1.2.3                        | true
            remote_address: 192.0.2.1 | ip=64:ff9b::192.0.2.1              | true
            ip: 192.0.2.0/24          | ip=64:ff9b::c000:201               | true
            ip: "64:ff9b::/96"        | ip=192.0.2.1                       | false
            query.debug: "*"          | path=/a?debug=1                    | true
            method: get               | method=head                        | true
            method: HEAD              | method=GET                         | false
            host: Example.com         | host=EXAMPLE.com.:8443             | true
            ip: 10.0.0.0/8            | ip=::ffff:10.1.2.3                 | true
            ip: 10.0.0.0/8            | ip=11.0.0.0                        | false
            ip: 0.0.0.0/0             | ip=2001:db8::1                     | false
            ip: "2001:db8::/100"      | ip=2001:db8::1                     | true
            ip: "2001:db8::1"         | ip=2001:db8::2                     | false
            tenant: "*"               | tenant=acme                        | true
            client: "*"               | ip=192.0.2.1                       | false
            client: ana               | client=Ana                         | false
            client: [a, b], api: x    | client=b api=x                     | true
            client: [a, b], api: x    | client=b api=y                     | false
            """)
    void matchesTheSameWithAndWithoutTheIndex(String match, String attributes, boolean expected) {
        String rule = "rules:\n- {name: r, limits: 1/s, match: {" + match + "}}\n";
        String others = IntStream.range(0, 5)
                .mapToObj(i -> "- {name: o" + i + ", limits: 1/s, match: {path: /o/" + i + "}}\n")
                .collect(Collectors.joining());
        assertThat(matching(RuleSetReader.parse(rule), request(attributes)).contains("r"))
                .isEqualTo(expected);
        assertThat(matching(RuleSetReader.parse(rule + others), request(attributes))
                        .contains("r"))
                .isEqualTo(expected);
    }

    @Test
    void everyMatchingRuleAppliesOnceInFileOrder() {
        RuleSet rules = RuleSetReader.parse("""
                rules:
                  - {name: paths, limits: 1/s, match: {path: [/a/**, /a/b]}}
                  - {name: all, limits: 1/s, except: {client: ben}}
                  - {name: ana, limits: 1/s, match: {client: ana}}
                  - {name: ranges, limits: 1/s, match: {ip: [10.0.0.0/8, 10.0.0.0/16]}}
                """);
        assertThat(matching(rules, request("client=ana path=/a/b ip=10.0.0.1")))
                .containsExactly("paths", "all", "ana", "ranges");
        assertThat(matching(rules, request("client=ben"))).isEmpty();
        assertThat(matching(rules, request("client=ana").copy().onlyRules(Set.of("ana", "paths"))))
                .containsExactly("ana");
    }

    @ParameterizedTest
    @CsvSource({
        "client=ben, [60/1m], 2",
        "client=ana, [600/1m], 2",
        "client=ana tier=free, [60/1m], 2",
        "client=ana path=/export, [600/1m], 10",
        "client=ana ip=10.0.0.1, [], 2",
        "region=asia, [5/1s], 2"
    })
    void theFirstOverrideThatSetsAValueWins(String attributes, String limits, long cost) {
        RuleSet rules = RuleSetReader.parse("""
                tiers: [{name: vip, match: {client: [ana]}}, {name: free}]
                rules:
                  - name: r
                    limits: 60/minute
                    overrides:
                      - {match: {ip: 10.0.0.0/8}, limits: unlimited}
                      - {match: {tier: vip}, limits: 600/minute}
                      - {match: {path: /export}, cost: 10, limits: 1/s}
                      - {match: {region: asia}, limits: 5/s}
                """);
        Charge charge =
                new Plans(rules, 1, null).charge("r", request(attributes).copy().costing(2));
        assertThat(charge.limits()).hasToString(limits);
        assertThat(charge.cost()).isEqualTo(cost);
    }

    @Test
    void aPathThatServersReadDifferentlyGainsNoExemption() {
        RuleSet rules = RuleSetReader.parse(
                "rules: [{name: r, limits: 1/s, overrides: [{match: {path: /free/**}, limits: unlimited}]}]");
        assertThat(Stream.of("/free//../paid", "/paid//../free", "/paid/../free")
                        .map(path -> new Plans(rules, 1, null)
                                .charges(Request.EMPTY.with("path", path))
                                .get(0)
                                .limits()
                                .size()))
                .containsExactly(1, 1, 0);
    }

    @Test
    void differentValuesNeverShareACounter() {
        List<String> values = Arrays.asList(null, "-", "a", "1=a", "a1=a", "192.0.2.1", "\u00009@192.0.2.1", "\u0000-");
        List<CounterKey> pairs = new ArrayList<>();
        List<CounterKey> singles = new ArrayList<>(List.of(per("client").key(request("ip=192.0.2.1"))));
        for (String client : values) {
            singles.add(per("client").key(Request.EMPTY.with("client", client)));
            for (String api : values) {
                pairs.add(per("[api, client]")
                        .key(Request.EMPTY.with("client", client).with("api", api)));
            }
        }
        assertThat(singles).doesNotHaveDuplicates();
        assertThat(pairs).doesNotHaveDuplicates();
    }

    @Test
    void onlyNamePerAndAlgorithmNameTheCounters() {
        Function<String, String> id = keys -> RuleSetReader.parse("rules: [{" + keys + "}]")
                .rules()
                .get(0)
                .spec()
                .id();
        String original = id.apply("name: a, per: [client, api], limits: 1/s");
        assertThat(id.apply("name: a, per: [api, client], limits: 9/h, shadow: true, match: {path: /x}"))
                .isEqualTo(original);
        assertThat(Stream.of(
                                "name: b, per: [client, api]",
                                "name: a",
                                "name: a, per: [client, api], algorithm: fixed-window")
                        .map(keys -> id.apply(keys + ", limits: 1/s")))
                .doesNotContain(original);
    }

    @Property(tries = 2_000, seed = "20260104")
    void equivalentSpellingsOfAPathMatchTheSameRules(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        List<String> words = List.of("a", "b", "é", "a b", ".x", "100%");
        List<String> segments = random.ints(random.nextInt(4), 0, words.size())
                .mapToObj(words::get)
                .toList();
        String plain = "/" + String.join("/", segments);
        StringBuilder spelled = new StringBuilder(random.nextInt(5) == 0 ? "https://example.com:8443" : "");
        for (String segment : segments) {
            spelled.append(List.of("/", "//", "/./", "/x/../", "/%2e/", "/y;p/%2E%2e;q/", "/;z/")
                    .get(random.nextInt(7)));
            segment.chars()
                    .forEach(c -> spelled.append(
                            c == '%' || random.nextBoolean()
                                    ? HexFormat.of()
                                            .withPrefix("%")
                                            .formatHex(Character.toString(c).getBytes(UTF_8))
                                    : Character.toString(c)));
            spelled.append(random.nextInt(4) == 0 ? ";jsessionid=1" : "");
        }
        spelled.append(List.of("/", "//", "/.", "/?q=/../b", "/#a").get(random.nextInt(5)));
        RuleSet rules =
                RuleSetReader.parse(Stream.of("/", "/a", "/a/**", "/*/b", "/**/é", "/a b/*", "/.x/**", "/100%25")
                        .map(pattern -> "- {name: '" + pattern + "', limits: 1/s, match: {path: '" + pattern + "'}}\n")
                        .collect(Collectors.joining("", "rules:\n", "")));

        assertThat(Paths.normalize(spelled.toString())).isEqualTo(plain);
        assertThat(matching(rules, Request.EMPTY.with("path", spelled.toString())))
                .isEqualTo(matching(rules, Request.EMPTY.with("path", plain)));
    }

    @Property(tries = 2_000, seed = "20260105")
    void anyTextAtAllHasANormalPath(
            @ForAll @Chars({'/', '.', '%', '2', 'e', 'f', ';', '?', '\\', '$', '\0'}) String text) {
        assertThat(Paths.normalize(text)).startsWith("/").doesNotContain("//", "/../", "/./");
    }

    private static CounterAttributes per(String attributes) {
        return RuleSetReader.parse("rules: [{name: r, limits: 1/s, per: " + attributes + "}]")
                .rules()
                .get(0)
                .per();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            per: ip/24                               | ip=192.0.2.1       | ip=192.0.2.200        | ip=192.0.3.1
            per: ip/56                               | ip=2001:db8:0:1::1 | ip=2001:db8:0:ff::1   | ip=2001:db8:0:100::1
            per: ip/56                               | ip=192.0.2.1       | ip=192.0.2.1          | ip=192.0.2.2
            per: ip/24/48                            | ip=2001:db8:0:1::1 | ip=2001:db8:0:f00::1  | ip=2001:db8:1::1
            per: remote_address                      | ip=192.0.2.1       | ip=64:ff9b::c000:201  | ip=64:ff9b::192.0.2.2
            per: path                                | path=/login        | path=/LOGIN/          | path=/login.json
            per: org, match: {path: "/**/{org}/x"}   | path=/a/acme/x     | path=/b/c/ACME/x      | path=/acme/b/x
            """)
    void twoRequestsShareACounterAndAThirdHasItsOwn(String keys, String one, String same, String other) {
        RuleSet rules = RuleSetReader.parse("rules: [{name: r, limits: 1/s, " + keys + "}]");
        Function<String, CounterKey> key = attributes ->
                new Plans(rules, 1, null).charges(request(attributes)).get(0).key();
        assertThat(key.apply(one)).isEqualTo(key.apply(same)).isNotEqualTo(key.apply(other));
        assertThat(rules.warnings()).isEmpty();
    }

    private static String inAnyCase(String text, SplittableRandom random) {
        return text.chars()
                .mapToObj(c -> Character.toString(random.nextBoolean() ? Character.toUpperCase(c) : c))
                .collect(Collectors.joining());
    }

    @Property(tries = 1_000, seed = "20261231")
    void noSpellingEscapesARuleOrGainsAnExemption(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        RuleSet rules = RuleSetReader.parse("""
                ignore-case: [client]
                tiers: [{name: free, match: {path: /api/tier}}]
                rules:
                  - name: r
                    match: {path: /api/**, client: "Zoë@*"}
                    except: {path: /api/health}
                    limits: 10/s
                    overrides:
                      - {match: {path: /api/strict}, limits: 1/s, cost: 2}
                      - {match: {path: /api/open}, limits: unlimited}
                      - {match: {tier: free}, limits: unlimited}
                """);
        String path =
                List.of("/api/health", "/api/strict", "/api/open", "/api/tier").get(random.nextInt(4));
        String cased = inAnyCase(path, random);
        String spelled = List.of(
                        cased,
                        cased + "/",
                        "/x/.." + cased,
                        cased.replace("i", "%69").replace("I", "%49") + ";a")
                .get(random.nextInt(4));
        String client = List.of("", " ", "\u00a0", "\u200b").get(random.nextInt(4))
                + inAnyCase(List.of("zoë@x", "zoe\u0308@x", "ｚoë@x").get(random.nextInt(3)), random);
        List<Charge> charges = new Plans(rules, 1, null)
                .charges(Request.EMPTY.with("path", spelled).with("client", client)).stream()
                        .filter(Charge::isEnforced)
                        .toList();

        if (cased.equals(path) && !path.equals("/api/strict")) {
            assertThat(charges).isEmpty();
            return;
        }
        Charge charge = charges.get(0);
        assertThat(charge.key()).isEqualTo(CounterKey.of("zoë@x"));
        assertThat(charge.limits().stream().mapToLong(Limit::count).min())
                .hasValue(path.equals("/api/strict") ? 1 : 10);
        assertThat(charge.cost()).isEqualTo(path.equals("/api/strict") ? 2 : 1);
    }

    @Test
    void noAttributeLetsAPathInAnotherCaseEarnAHigherLimit() {
        RuleSet rules = RuleSetReader.parse(
                "rules: [{name: r, limits: 1/s, overrides: [{match: {path: /free}, limits: 9/s}]}]");
        Request request = request("client=ana path=/FREE").with("ignores path case", "true");
        assertThat(new Plans(rules, 1, null).charges(request))
                .flatExtracting(charge -> charge.limits())
                .extracting(Limit::count)
                .contains(1L);
    }

    @Test
    void theShippedLoginRulesCountAnAccountInAnyCaseAndWithAnyAccents() {
        ManualClock clock = new ManualClock(0);
        Limiter limiter = new Limiter(
                RuleSetReader.load(Path.of("docs/examples/login.yaml")),
                new MemoryStore(clock, 1 << 20),
                clock,
                new Limiter.Options(null, 0, 0));
        SplittableRandom random = new SplittableRandom(1);
        assertThat(IntStream.range(0, 60)
                        .filter(i -> limiter.decide(
                                        request("method=POST path=/login ip=10.0.0." + i + " body.username="
                                                + inAnyCase(
                                                        i % 2 == 0
                                                                ? "lukasz.ana@example.com"
                                                                : "łukasz.ána@example.com",
                                                        random)),
                                        Asking.AT_ONCE)
                                .join()
                                .allowed()))
                .hasSize(50);
    }

    @Test
    void aPreflightMeetsOnlyTheBuiltInRuleAndThoseThatNameOptions() {
        String rules = "rules: [{name: all, limits: 1/s}, {name: options, match: {method: OPTIONS}, limits: 1/s}]";
        Request preflight = request("method=OPTIONS origin=https://a.example access-control-request-method=PUT");
        RuleSet withCors = RuleSetReader.parse("cors: {origins: https://a.example}\n" + rules);
        assertThat(matching(withCors, preflight)).containsExactly("options", "cors-preflight");
        assertThat(matching(withCors, request("method=OPTIONS"))).containsExactly("all", "options");
        assertThat(matching(RuleSetReader.parse(rules), preflight)).containsExactly("all", "options");
    }
}
