package dev.sluice.server.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Browser;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DashboardIT {
    private static final String TAG = "<img src=x onerror=document.title='owned'>";

    private static Browser browser;

    @TempDir
    Path folder;

    @BeforeAll
    static void openBrowser() {
        browser = new Browser();
    }

    @AfterAll
    static void closeBrowser() {
        if (browser != null) {
            browser.close();
        }
    }

    private static void signIn(Node node) {
        browser.resize(1440, 1000);
        browser.open("http://127.0.0.1:" + node.ready().port() + "/admin");
        browser.fill("#token", "open-sesame" + Browser.ENTER);
        browser.awaitText("tiles", "Store");
    }

    private static void tryWith(String field, String value) {
        browser.fill("#trial [name=" + field + "]", value + Browser.ENTER);
    }

    private static void find(String text) {
        browser.fill("#search-text", text + Browser.ENTER);
    }

    private static void send(Node node, int times, String... headers) {
        IntStream.range(0, times).forEach(i -> node.get("/data", headers));
    }

    /** Keeps the traffic going, because the tile shows only the last few seconds. */
    private static void awaitTile(Runnable traffic, String text) {
        Child.eventually(() -> {
            traffic.run();
            return browser.text("tiles").contains(text);
        });
    }

    @Test
    void anOperatorSeesTrafficAndUnblocksAClientByKeyboard() {
        try (Node node = new Node(Node.rules("rules: [{name: search, limits: 3/hour}]"), Admin.TOKEN).ready()) {
            String origin = "http://127.0.0.1:" + node.port();
            browser.open(origin + "/admin");
            browser.type("wrong" + Browser.ENTER);
            browser.awaitText("sign-in-problem", "not accepted");
            browser.type("open-sesame" + Browser.ENTER);
            browser.awaitText("most-refused", "Nobody has been refused");
            browser.awaitText("rules", "3/1h");

            awaitTile(() -> node.data(TAG), "1 of 1 rule");
            browser.awaitText("most-refused", TAG + "\tsearch");
            assertThat(browser.evaluate("document.querySelector('#charts .refused').innerText"))
                    .isNotEqualTo("0 refused");
            assertThat(browser.evaluate("document.images.length + document.title"))
                    .isEqualTo("0Sluice");

            pressTabUntil("Look up <img");
            browser.awaitText("refused-note", "paused");
            browser.type(Browser.ENTER);
            browser.awaitText("found", "0 left of 3 per 1 h");
            pressTabUntil("Reset <img");
            browser.type(Browser.ENTER);
            browser.awaitText("found", "3 left of 3");
            assertThat(node.data(TAG)).isEqualTo(200);

            assertThat(browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name).join(' ')")
                            .split(" ", -1))
                    .allMatch(url -> url.startsWith(origin + "/admin/") && !url.contains("sesame"));
            assertThat(node.child().output()).doesNotContain("sesame", "onerror");

            node.stop("KILL");
            browser.awaitText("alerts", "Sluice cannot be reached");
        }
    }

    private static void pressTabUntil(String label) {
        for (int tabs = 0;
                tabs < 30
                        && !browser.evaluate("document.activeElement.ariaLabel").startsWith(label);
                tabs++) {
            browser.type(Browser.TAB);
        }
    }

    @Test
    void shadowRefusalsStayApartAndATrialFollowsEveryChange() throws IOException {
        String rules =
                "rules: [{name: real, match: {client: ana}, limits: 1/hour}, {name: trial, limits: 1/hour, shadow: true}]";
        Path file = Files.writeString(folder.resolve("rules.yaml"), rules);
        try (Node node = new Node("sluice.rules=" + file, Admin.TOKEN)) {
            signIn(node);
            send(node, 2, "X-Client-Id: ana");
            IntStream.range(0, 30).forEach(i -> send(node, 11, "X-Client-Id: busy" + i));
            browser.awaitText("rules", "trial\t31\t300");
            assertThat(browser.text("most-refused")).contains("ana\treal").doesNotContain("busy");
            assertThat(browser.text("shadow-refused")).contains("would have refused", "busy");
            tryWith("client", "busy1");
            browser.awaitText("trial-result", "It would refuse this request");
            assertThat(browser.evaluate("document.querySelector('#trial-result .bad')"))
                    .isEqualTo("null");

            tryWith("client", "ben");
            browser.awaitText("trial-result", "1 left of 1");
            node.data("ben");
            browser.awaitText("trial-result", "0 left of 1");

            // The answers about ana are held back until another name has been typed.
            browser.evaluate("""
                    (real => {
                      const gate = new Promise(open => window.release = open);
                      window.fetch = (url, options) => options.body?.includes('"ana"') ? gate.then(() => real(url, options)) : real(url, options);
                    })(window.fetch)""");
            tryWith("client", "ana");
            browser.fill("#trial [name=client]", "carl");
            browser.evaluate("(release(), new Promise(done => setTimeout(done, 1500)))");
            assertThat(browser.text("trial-result")).isEmpty();

            Files.writeString(
                    file,
                    rules.replace("shadow: true", "max-counters: 99").replace("match: {client: ana}", "per: api"));
            Child.eventually(() -> !browser.evaluate("document.querySelector('#trial [name=api]')")
                    .equals("null"));
            assertThat(browser.text("refused")).doesNotContain("busy");
        }
    }

    @Test
    void theTileSeesEveryRuleAndThePageFitsAPhone() throws IOException {
        String rules = IntStream.range(0, 250)
                .mapToObj(i -> "- {name: averyverylongrulename" + i + ", match: {api: a" + i
                        + "}, limits: 1/hour, max-counters: 1}\n")
                .collect(Collectors.joining("", "rules:\n", ""));
        try (Node node = new Node(Node.rules(rules), Admin.TOKEN)) {
            signIn(node);
            IntStream.range(0, 250).forEach(i -> node.check("{'api': 'a" + i + "', 'client': 'ana'}"));
            awaitTile(() -> node.check("{'api': 'a249', 'client': 'ana'}"), "averyverylongrulename249");
            awaitTile(() -> node.check("{'api': 'a7', 'client': 'ben'}"), "averyverylongrulename7 (503)");
            assertThat(browser.text("charts")).startsWith("averyverylongrulename7");
            new Admin(node)
                    .override("{'rule': 'averyverylongrulename7', 'match': {'client': '" + "x".repeat(200)
                            + "'}, 'limits': '1/s', 'note': '" + "n".repeat(500) + "'}");
            browser.awaitText("overrides", "nnn");
            for (int width : new int[] {768, 940, 1280}) {
                browser.resize(width, 800);
                Child.eventually(() -> browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
                        .equals("true"));
                assertThat(Double.valueOf(browser.evaluate("document.querySelector('#overrides tr').offsetHeight")))
                        .isLessThan(350);
            }
            browser.resize(360, 800);
            browser.screenshot("light", Path.of("target/dashboard-phone.png"));
            assertThat(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo("true");
        }
    }

    @Test
    void theFleetsTotalsMatchTheTrafficAndAnOutageIsNotHidden() {
        String rules = Node.rules(
                "rules: [{name: api, limits: 25/hour}, {name: pay, match: {api: pay}, limits: 9/s, on-store-failure: deny}]");
        try (RedisServer redis = new RedisServer().start();
                Node a = new Node(rules, Admin.TOKEN, RedisServer.hosts(redis));
                Node b = new Node(rules, Admin.TOKEN, RedisServer.hosts(redis));
                Node c = new Node(rules, RedisServer.hosts(redis))) {
            List.of(a, b, c).forEach(Node::sharing);
            send(c, 20, "X-Client-Id: secret-name");
            send(b, 30, "X-Client-Id: secret-name");
            send(a, 40, "X-Client-Id: secret-name");
            signIn(a);
            browser.awaitText("rules", "api\t25\t65");
            browser.awaitText("charts", "25 admitted");
            browser.awaitText("charts", "65 refused");
            browser.awaitText("most-refused", "secret-name\tapi\t65");
            // The node that serves the page shows its own figures at once, and may not have shared them yet.
            Child.eventually(() -> redis.call("KEYS", "sluice:1:report:*").size() == 3);
            assertThat(redis.call("KEYS", "sluice:1:report:*"))
                    .hasSize(3)
                    .noneMatch(key -> redis.text("GET", key).contains("secret-name"));

            browser.evaluate(
                    "scope.value = [...scope.options].find(option => option.text.includes(':" + b.port() + "')).value");
            browser.awaitText("rules", "api\t5\t25");
            tryWith("client", "secret-name");
            browser.awaitText("trial-result", "shared by all nodes");

            redis.close();
            browser.awaitText("trial-result", "this node's own counts");
            browser.awaitText("scope", "Only 1 of 3 nodes report");
            assertThat(browser.text("trial-result")).doesNotContain("shared by all nodes");
            browser.click("[aria-label^='Reset secret-name']");
            browser.awaitText("trial-result", "the shared counter was not reset");
            awaitTile(() -> a.check("{'api': 'pay', 'client': 'ana'}"), "pay (503)");
        }
    }

    private static void awaitOverride(Admin admin, String body) {
        assertThat(admin.override(body).status()).isEqualTo(201);
    }

    @Test
    void aDoubleClickActsOnceAndTheFormMakesNoOverrideThatWasNotMeant() {
        String rules = Node.rules("""
                rules:
                  - {name: first, per: [client, ip], limits: 1/hour}
                  - {name: second, limits: 1/hour}
                  - {name: org, match: {path: "/orgs/{org}"}, per: org, limits: 100/hour}
                """);
        try (Node node = new Node(rules, Admin.TOKEN)) {
            signIn(node);
            node.check("{'client': 'ana', 'ip': '203.0.113.7'}");
            tryWith("ip", "203.0.113.7");
            tryWith("client", "ana");
            browser.doubleClick("[aria-label^='Reset ana'][aria-label$='first']");
            browser.awaitText("trial-result", "The counter of first was reset");
            assertThat(node.remaining("{'client': 'ana', 'rules': ['second']}")).isZero();

            browser.click("[aria-label^='Override first']");
            assertThat(browser.text("override")).contains("and ip");
            browser.click("[aria-label^='Override second']");
            assertThat(browser.text("override")).doesNotContain("and ip");

            chooseRule("org");
            assertThat(browser.evaluate("document.querySelector('#override [name=attribute]').value"))
                    .as("what the form already had")
                    .isEqualTo("client");
            browser.evaluate("window.confirm = question => !(document.title = question)");
            draft("client", "203.0.113.9", "1d");
            assertThat(browser.evaluate("document.title")).contains("looks like an address");
            draft("ip", "203.0.113.9/2", "1d");
            browser.awaitText("override-result", "covers the whole range 192.0.0.0/2");
            draft("client", "x1, x2", "1M");
            browser.awaitText("override-result", "could be minutes or months");
            browser.fill("#override [name=for]", "30d");
            assertThat(browser.text("override-result")).isEmpty();
            browser.doubleClick("#override button");
            browser.awaitText("overrides", "0/s, 5/hour");
            assertThat(new Admin(node).get("overrides").getJsonArray("overrides"))
                    .hasSize(1);

            assertThat(Stream.of("x1", "x2"))
                    .noneMatch(name -> node.check("{'client': '" + name + "', 'path': '/orgs/a'}")
                            .getBoolean("allowed"));
            chooseRule("org");
            assertThat(browser.evaluate("document.querySelector('#override [name=attribute]').value"))
                    .isEqualTo("org");
            awaitOverride(new Admin(node), "{'rule': 'org', 'match': {'org': 'Acme'}, 'limits': '0/s'}");
            assertThat(node.check("{'client': 'ben', 'path': '/orgs/Acme'}").getString("refusedBy"))
                    .isEqualTo("org");
        }
    }

    private static void chooseRule(String name) {
        browser.evaluate("(select => (select.value = '" + name
                + "', select.dispatchEvent(new Event('change'))))(document.getElementById('override-rule'))");
    }

    private static void draft(String attribute, String value, String life) {
        browser.fill("#override [name=attribute]", attribute);
        browser.fill("#override [name=matched]", value);
        browser.fill("#override [name=limits]", "[0/s, 5/hour]");
        browser.fill("#override [name=for]", life + Browser.ENTER);
    }

    @Test
    void nodesThatDifferOrLeaveAndAFullRedisAreReported() throws IOException {
        String common = "rules:\n- {name: api, limits: 1/hour}\n";
        Path file = Files.writeString(
                folder.resolve("rules.yaml"), common + "- {name: extra, match: {api: extra}, limits: 0/s}");
        try (RedisServer redis = new RedisServer().start();
                Node a = new Node(Node.rules(common), Admin.TOKEN, RedisServer.hosts(redis));
                Node b = new Node(
                        "sluice.rules=" + file, Admin.TOKEN, RedisServer.hosts(redis), "quarkus.shutdown.delay=0");
                Node c = new Node(Node.rules(common), "sluice.admin-token=another", RedisServer.hosts(redis))) {
            List.of(a, b, c).forEach(Node::sharing);
            signIn(a);
            browser.awaitText("alerts", ":" + b.port() + " has other rules than this node");
            browser.awaitText("alerts", ":" + c.port() + " has another admin token");
            assertThat(browser.text("alerts")).doesNotContain(":" + c.port() + " has other rules");
            awaitTile(() -> b.check("{'api': 'extra', 'client': 'ana'}"), "extra");
            browser.awaitText("rules", "Only other nodes have this rule");
            browser.evaluate(
                    "scope.value = [...scope.options].find(option => option.text.includes(':" + b.port() + "')).value");
            browser.awaitText("rules", "api extra");
            Files.writeString(file, "rules: [{name: api, limits: often}]");
            browser.awaitText("alerts", "\"often\" is not a limit");

            b.stop("TERM");
            browser.awaitText("alerts", ":" + b.port() + " left at");
            browser.awaitText("most-refused", "by the nodes that are still running");
            try (Node back = new Node(
                    Node.rules(common.replace("hour", "hour, shadow: true")),
                    Admin.TOKEN,
                    RedisServer.hosts(redis),
                    "quarkus.http.port=" + b.port())) {
                Child.eventually(() -> !browser.text("alerts").contains("left at"));
                send(a, 3, "X-Client-Id: ben");
                IntStream.range(0, 5).forEach(i -> Wire.get(b.port(), "/data", "X-Client-Id: cy"));
                browser.awaitText("rules", "api\t1\t2\n");
                browser.awaitText("rules", "would refuse 80%");
                assertThat(back.child().output()).doesNotContain("ERROR");
            }

            redis.call("CONFIG", "SET", "maxmemory", "500000");
            browser.awaitText("tiles", "Redis is full");
        }
    }

    @Test
    void aShadowRulesFiguresFollowItsLimitAndThePageSaysWhatItMeans() throws IOException {
        String rules =
                "rules: [{name: idle, match: {api: never}, limits: 1/s}, {name: real, limits: 1/hour, match: {client: 'c*'}}, {name: trial, limits: 1/hour, shadow: true, per: global}]";
        Path file = Files.writeString(folder.resolve("rules.yaml"), rules);
        try (Node node = new Node("sluice.rules=" + file, Admin.TOKEN)) {
            signIn(node);
            send(node, 200, "X-Client-Id: busy");
            browser.awaitText("rules", "would refuse 99.5%");
            // The order follows the history, which is recorded only once a second.
            Child.eventually(() -> browser.text("rules").startsWith("trial"));
            assertThat(browser.text("rules")).contains("has counted no request yet");
            Files.writeString(file, rules.replace("1/hour, shadow", "500/hour, shadow"));
            browser.awaitText("rules", "500/1h");
            node.data("busy");
            browser.awaitText("rules", "trial\t1\t0");
            browser.awaitText("charts", "0 would refuse");

            IntStream.range(0, 9).forEach(i -> send(node, 2, "X-Client-Id: c" + i));
            IntStream.range(0, 9).forEach(i -> browser.awaitText("most-refused", "c" + i));
            browser.fill("#filter", "trial");
            browser.awaitText("most-refused", "Nobody has been refused under these rules");

            browser.evaluate("sessionStorage.setItem('token', 'revoked')");
            Child.eventually(() -> browser.evaluate("document.getElementById('sign-in-problem')?.innerText")
                    .contains("You were signed out"));
        }
    }

    @Test
    void oneOfSixteenLockedAccountsIsFoundOnAnotherNodeAndCanLogInAgain() throws IOException {
        int backend = Child.freePort();
        int proxy = Child.freePort();
        String rules = "sluice.rules=docs/examples/login.yaml";
        BiFunction<String, String, Integer> login = (name, password) -> Wire.post(
                        proxy,
                        "/api/login",
                        JsonObject.of("username", name, "password", password).encode(),
                        "Content-Type: application/json",
                        "X-Forwarded-For: 198.51.100." + name.replaceAll("\\D", ""))
                .status();
        try (Child express = Programs.nodeScript("express-login.mjs", String.valueOf(backend));
                RedisServer redis = new RedisServer().start();
                Node a = new Node(rules, Admin.TOKEN, RedisServer.hosts(redis));
                Node b = new Node(
                        rules,
                        Admin.TOKEN,
                        RedisServer.hosts(redis),
                        "sluice.proxy-port=" + proxy,
                        "sluice.upstream=http://127.0.0.1:" + backend,
                        "sluice.trusted-proxies=127.0.0.1")) {
            express.awaitPort(backend);
            List.of(a, b).forEach(Node::sharing);
            signIn(a);
            browser.awaitText("scope", "All 2 nodes");
            for (int account = 1; account <= 16; account++) {
                String name = "user" + account;
                assertThat(Stream.generate(() -> login.apply(name, "guess"))
                                .limit(6)
                                .toList())
                        .endsWith(401, 429);
            }

            find("USER1");
            browser.awaitText("found", "Over the limit of guesses.");
            assertThat(browser.text("search-result"))
                    .startsWith("body.username user1, ip 198.51.100.1\n")
                    .doesNotContain("user2");
            assertThat(browser.evaluate("document.querySelector('#found strong').getBoundingClientRect().bottom < 768"))
                    .isEqualTo("true");
            browser.screenshot("light", Path.of("target/dashboard-search.png"));
            browser.resize(360, 800);
            browser.evaluate("document.getElementById('search').scrollIntoView()");
            browser.screenshot("dark", Path.of("target/dashboard-search-phone.png"));
            assertThat(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo("true");
            browser.click("#found [aria-label^='Reset'][aria-label$='under guesses']");
            browser.awaitText("found", "would now admit");

            Child.eventually(() -> login.apply("user1", "a-long-password") == 200);
            assertThat(login.apply("user11", "a-long-password")).isEqualTo(429);
            assertThat(redis.call("KEYS", "sluice:1:found:*"))
                    .noneMatch(key -> String.valueOf(redis.text("GET", key)).contains("user1"));
            assertThat(browser.text("rules")).contains("counts only status 4xx");
        }
    }

    @Test
    void anOverrideIsForExactlyTheClientThatWasFound() {
        String rules = Node.rules("""
                headers: {key: X-Api-Key, tenant: X-Tenant, user: X-User}
                rules:
                  - {name: keys, match: {key: "*"}, per: [client, key], limits: 1/hour, overrides: [{match: {key: "gold-*"}, limits: 2/hour}]}
                  - {name: users, match: {tenant: "*"}, per: [tenant, user], limits: 1/hour}
                """);
        try (Node node = new Node(rules, Admin.TOKEN)) {
            signIn(node);
            String[] ana = {"X-Client-Id: ana", "X-Api-Key: gold-first-long-secret"};
            send(node, 3, ana);
            find("ana");
            browser.awaitText("found", "0 left of 2");
            browser.click("[aria-label='Override keys for ana, key …cret']");
            browser.type("9/hour" + Browser.ENTER);
            browser.awaitText("found", "7 left of 9");
            assertThat(node.get("/data", ana).status()).isEqualTo(200);
            assertThat(new Admin(node).get("refusals").encode())
                    .contains("…cret")
                    .doesNotContain("long-se");

            send(node, 2, "X-Tenant: t2");
            browser.click("[aria-label='Look up tenant t2, no user under users']");
            browser.click("[aria-label^='Override users']");
            browser.type("0/s" + Browser.ENTER);
            browser.awaitText("found", "Blocked by users.");
            browser.awaitText("overrides", "no user and tenant t2");
            assertThat(node.get("/data", "X-Tenant: t2", "X-User: ben").status())
                    .isEqualTo(200);

            browser.evaluate("setTimeout(() => document.getElementById('sign-out').click())");
            Child.eventually(() -> browser.evaluate("document.getElementById('sign-in')?.hidden")
                    .equals("false"));
            assertThat(
                            browser.evaluate(
                                    "document.body.textContent + [...document.querySelectorAll('input')].map(input => input.value)"))
                    .doesNotContain("t2");
        }
    }

    @Test
    void aTrialIsTheRequestAsTypedAndAResetSaysOnlyWhatIsTrue() {
        String rules = Node.rules("""
                rules:
                  - {name: short, except: {api: "*"}, limits: 1/hour, overrides: [{match: {client: dear}, cost: 9}]}
                  - {name: long, except: {api: "*"}, limits: 1/day}
                  - {name: all, except: {api: "*"}, per: global, limits: 1000/hour}
                  - {name: ban, match: {api: never}, limits: 1/hour, count-when: {refused-by: long}}
                """);
        try (Node node = new Node(rules, Admin.TOKEN)) {
            signIn(node);
            node.check("{'client': 'ana'}");
            String block = "{'rule': 'long', 'match': {'ip': '2001:db8::1'}, 'limits': '0/s', 'for': '7d'}";
            awaitOverride(new Admin(node), block);
            awaitOverride(new Admin(node), block);
            assertThat(new Admin(node).get("overrides").getJsonArray("overrides"))
                    .as("a repeated save")
                    .hasSize(1);

            tryWith("client", "ana");
            browser.click("[aria-label='Reset ana under short']");
            browser.awaitText("trial-result", "The counter of short was reset");
            assertThat(browser.text("trial-result")).contains("Over the limit of long.");
            browser.evaluate("window.confirm = question => !(document.title = question)");
            browser.click("[aria-label^='Reset everyone']");
            assertThat(browser.evaluate("document.title")).contains("Everyone shares");
            assertThat(node.remaining("{'rules': ['all']}")).isEqualTo(999);

            tryWith("client", "dear");
            browser.awaitText("trial-result", "Each request costs 9.");
            tryWith("client", "");
            browser.awaitText("trial-result", "would now be admitted");
            tryWith("ip", "2001:db8::1");
            browser.awaitText("trial-result", "Blocked by long.");
            assertThat(browser.text("trial-result"))
                    .containsPattern("The override for ip 2001:db8::1 sets the limits until \\d+ ");
            tryWith("api", "serach");
            browser.awaitText("trial-result", "No rule applies");

            node.check("{'api': 'serach'}");
            browser.awaitText("rules", "a ban that counts the refusals of long");
            browser.awaitText("unmatched", "No rule applied to 1 request.");
            assertThat(node.metric("sluice_unmatched_total")).isEqualTo(1);
            assertThat(node.metric("sluice_rules_digest")).isPositive();
        }
    }

    @Test
    void theFilterFindsTheMostRefusedOfAQuietRule() {
        String rules = IntStream.range(0, 7)
                .mapToObj(i -> "- {name: rule" + i + ", match: {api: a" + i + "}, limits: 0/s}\n")
                .collect(Collectors.joining("", "rules:\n", ""));
        try (Node node = new Node(Node.rules(rules), Admin.TOKEN)) {
            signIn(node);
            IntStream.range(0, 120)
                    .forEach(i -> node.check("{'api': 'a" + i / 20 + "', 'client': 'loud" + i % 10 + "'}"));
            node.check("{'api': 'a6', 'client': 'quiet'}");
            browser.fill("#filter", "rule6");
            browser.awaitText("most-refused", "quiet\trule6");
        }
    }
}
