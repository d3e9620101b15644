package dev.sluice.server.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Browser;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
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

    private static void lookUp(String field, String value) {
        browser.fill("#lookup [name=" + field + "]", value + Browser.ENTER);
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
            browser.awaitText("lookup-result", "0 left of 3 per 1 h");
            pressTabUntil("Reset <img");
            browser.type(Browser.ENTER);
            browser.awaitText("lookup-result", "3 left of 3");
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
    void aLookUpUsesTheClientsOwnAttributesOrSaysWhatItAssumed() throws IOException {
        Path file = Files.writeString(
                folder.resolve("rules.yaml"),
                Files.readString(Path.of("src/test/resources/plans-by-header.yaml"))
                        .replace("/minute", "/630m"));
        String[] settings = {
            "sluice.rules=" + file,
            Admin.TOKEN,
            "sluice.state-dir=" + folder.resolve("state"),
            "quarkus.shutdown.delay=0"
        };
        try (Node node = new Node(settings)) {
            signIn(node);
            send(node, 70, "X-Client-Id: globex", "X-Plan: pro");
            lookUp("client", "globex ");
            browser.awaitText("lookup-result", "530 left of 600 per 10 h 30 min");
            assertThat(browser.text("lookup-result"))
                    .contains(
                            "To check plan, enter the path",
                            "for tier pro",
                            "left of 4,000, refilled at 2,000 per 1 s");
            browser.click("#no-others");
            browser.awaitText("lookup-result", "The next request fits");

            browser.click("[aria-label^='Override plan']");
            browser.type("700/630m" + Browser.TAB + "7d" + Browser.ENTER);
            browser.awaitText("overrides", "client globex");
            browser.awaitText("lookup-result", "630 left of 700");
            browser.click("#overrides button");
            browser.awaitText("overrides", "There are no overrides");

            browser.evaluate("setTimeout(() => document.getElementById('sign-out').click())");
            Child.eventually(() -> browser.evaluate("document.getElementById('sign-in')?.hidden")
                    .equals("false"));
            assertThat(
                            browser.evaluate(
                                    "document.body.textContent + [...document.querySelectorAll('input')].map(input => input.value)"))
                    .doesNotContain("globex");
            node.stop("TERM");
        }
        try (Node restarted = new Node(settings)) {
            signIn(restarted);
            lookUp("client", "globex");
            browser.awaitText("lookup-result", "70 used, of an assumed 60");
            assertThat(browser.text("lookup-result"))
                    .contains("To check quota, enter the tier")
                    .doesNotContain("Over the limit");
            lookUp("tier", "pro");
            browser.awaitText("lookup-result", "530 left of 600");
        }
    }

    @Test
    void aClientThatIsKnownByACredentialCanBeOverriddenAndIsNotMisjudged() {
        String rules = Node.rules("""
                headers: {key: X-Api-Key}
                rules:
                  - {name: single, match: {client: ana}, per: key, limits: 2/hour}
                  - {name: pair, match: {client: ben}, per: [client, key], limits: 1/hour}
                """);
        try (Node node = new Node(rules, Admin.TOKEN)) {
            signIn(node);
            String[] ana = {"X-Client-Id: ana", "X-Api-Key: first-long-secret"};
            send(node, 3, ana);
            browser.click("[aria-label^='Look up key']");
            browser.click("[aria-label^='Override single']");
            browser.type("9/hour" + Browser.ENTER);
            browser.awaitText("lookup-result", "2 used, of an assumed 2");
            assertThat(browser.text("lookup-result")).doesNotContain("Over the limit");
            assertThat(node.get("/data", ana).status()).isEqualTo(200);

            String[] ben = {"X-Client-Id: ben", "X-Api-Key: second-long-secret"};
            send(node, 2, ben);
            browser.click("[aria-label^='Look up'][aria-label*='ben']");
            browser.click("[aria-label^='Override pair']");
            browser.awaitText("override-result", "Enter the whole key");
            browser.type("second-long-secret" + Browser.TAB + Browser.TAB + "9/hour" + Browser.ENTER);
            browser.awaitText("overrides", "client ben");
            assertThat(node.get("/data", ben).status()).isEqualTo(200);
        }
    }

    @Test
    void aResetSaysOnlyWhatIsTrue() {
        String rules = Node.rules("""
                attributes: [tenant]
                rules:
                  - {name: short, except: {api: "*"}, limits: 1/hour}
                  - {name: long, except: {api: "*"}, limits: 1/day}
                  - {name: files, match: {api: files}, per: path, limits: 1/hour}
                  - {name: tenants, match: {api: tenants}, per: tenant, limits: 1/hour}
                  - {name: all, per: global, limits: 1000/hour}
                """);
        try (Node node = new Node(rules, Admin.TOKEN)) {
            signIn(node);
            for (String body : List.of(
                    "'client': 'ana'",
                    "'ip': '2001:db8::1'",
                    "'api': 'files', 'path': '/files/a%3Fb'",
                    "'api': 'tenants'")) {
                IntStream.range(0, 2).forEach(i -> node.check("{" + body + "}"));
            }
            lookUp("client", "192.0.2.1");
            browser.awaitText("lookup-result", "No counter was found for this client. If that is an address");
            assertThat(browser.evaluate("document.querySelector('[aria-label^=\"Reset 192\"]')"))
                    .isEqualTo("null");
            lookUp("client", "");
            browser.awaitText("lookup-result", "Enter a client or an address");
            browser.evaluate("window.confirm = question => !(document.title = question)");
            browser.click("[aria-label^='Reset everyone']");
            assertThat(browser.evaluate("document.title")).contains("Everyone shares");
            assertThat(node.remaining("{'rules': ['all']}")).isEqualTo(996);

            browser.click("#no-others");
            lookUp("client", "ana");
            browser.click("[aria-label='Reset ana under short']");
            browser.awaitText("lookup-result", "The counter of short was reset");
            assertThat(browser.text("lookup-result"))
                    .contains("Over the limit of long")
                    .doesNotContain("fits");

            lookUp("client", "");
            lookUp("api", "files");
            lookUp("path", "/files/a%3Fb");
            browser.click("[aria-label='Reset path /files/a%3Fb under files']");
            browser.awaitText("lookup-result", "The next request fits");
            assertThat(node.check("{'api': 'files', 'path': '/files/a%3Fb'}").getBoolean("allowed"))
                    .isTrue();

            browser.awaitText("most-refused", "no tenant");
            browser.click("[aria-label^='Look up ip 2001:db8::/64']");
            browser.fill("#lookup [name=api]", "");
            browser.click("#no-others");
            browser.click("#look-up");
            browser.awaitText("lookup-result", "Over the limit of");
        }
    }

    @Test
    void shadowRefusalsStayApartAndALookUpFollowsEveryChange() throws IOException {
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
            lookUp("client", "busy1");
            browser.awaitText("lookup-result", "It would refuse the next request");
            assertThat(browser.evaluate("document.querySelector('#lookup-result .bad')"))
                    .isEqualTo("null");

            lookUp("client", "ben");
            browser.awaitText("lookup-result", "No counter exists");
            node.data("ben");
            browser.awaitText("lookup-result", "0 left of 1");

            // The answers about ana are held back until another name has been typed.
            browser.evaluate("""
                    (real => {
                      const gate = new Promise(open => window.release = open);
                      window.fetch = (url, options) => url.includes('=ana') ? gate.then(() => real(url, options)) : real(url, options);
                    })(window.fetch)""");
            lookUp("client", "ana");
            browser.fill("#lookup [name=client]", "carl");
            browser.evaluate("(release(), new Promise(done => setTimeout(done, 1500)))");
            assertThat(browser.text("lookup-result")).isEmpty();

            Files.writeString(
                    file,
                    rules.replace("shadow: true", "max-counters: 99").replace("match: {client: ana}", "per: api"));
            Child.eventually(() -> !browser.evaluate("document.querySelector('#lookup [name=api]')")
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
            lookUp("client", "secret-name");
            browser.awaitText("lookup-result", "shared by all nodes");

            redis.close();
            browser.awaitText("lookup-result", "this node's own counts");
            browser.awaitText("scope", "Only 1 of 3 nodes report");
            assertThat(browser.text("lookup-result")).doesNotContain("shared by all nodes");
            browser.click("[aria-label^='Reset secret-name']");
            browser.awaitText("lookup-result", "the shared counter was not reset");
            awaitTile(() -> a.check("{'api': 'pay', 'client': 'ana'}"), "pay (503)");
        }
    }

    private static void awaitOverride(Admin admin, String body) {
        assertThat(admin.override(body).status()).isEqualTo(201);
    }

    @Test
    void aLookUpGivesNoVerdictThatItCannotKeep() throws IOException {
        String rules = Node.rules("""
                rules:
                  - {name: pair, match: {api: login}, per: [client, ip], limits: 2/hour}
                  - {name: account, match: {api: login}, limits: 2/hour}
                  - {name: rows, except: {api: login}, limits: 5/hour, overrides: [{match: {client: dear}, cost: 9}]}
                """);
        try (Node node = new Node(rules, Admin.TOKEN)) {
            signIn(node);
            String login = "{'api': 'login', 'client': 'ana', 'ip': '203.0.113.7'}";
            IntStream.range(0, 3).forEach(i -> node.check(login));
            lookUp("client", "ana");
            browser.awaitText("lookup-result", "To check pair, enter the ip and api.");
            browser.click("[aria-label='Reset ana under account']");
            browser.awaitText("lookup-result", "The counter of account was reset");
            assertThat(browser.text("lookup-result"))
                    .contains("There is no verdict")
                    .doesNotContain("fits");
            lookUp("api", "login");
            lookUp("ip", "203.0.113.7");
            browser.awaitText("lookup-result", "Over the limit of pair.");
            assertThat(browser.text("lookup-result"))
                    .contains("rows does not apply, because the rule makes an exception for api login");
            JsonObject explained = new JsonObject(Wire.post(
                            node.port(),
                            "/admin/api/explain",
                            login.replace('\'', '"'),
                            "Authorization: Bearer open-sesame")
                    .body());
            assertThat(List.of(explained, node.check(login)))
                    .allMatch(answer -> answer.getString("refusedBy").equals("pair"));

            lookUp("api", "export");
            lookUp("client", "dear");
            browser.awaitText("lookup-result", "Each request costs 9.");
            assertThat(browser.text("lookup-result"))
                    .contains("Over the limit of rows", "The override for client dear sets the cost.");

            awaitOverride(
                    new Admin(node), "{'rule': 'rows', 'match': {'ip': '2001:db8::1'}, 'limits': '0/s', 'for': '7d'}");
            lookUp("client", "ben");
            lookUp("ip", "2001:db8::/64");
            browser.awaitText("lookup-result", "To check rows, enter the ip.");
            lookUp("ip", "2001:db8::1");
            browser.awaitText("lookup-result", "Blocked by rows.");
            assertThat(browser.text("lookup-result"))
                    .containsPattern("The override for ip 2001:db8::1 sets the limits until \\d+ ");
        }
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
            lookUp("ip", "203.0.113.7");
            lookUp("client", "ana");
            browser.doubleClick("[aria-label^='Reset ana'][aria-label$='first']");
            browser.awaitText("lookup-result", "The counter of first was reset");
            assertThat(node.remaining("{'client': 'ana', 'rules': ['second']}")).isZero();

            browser.click("[aria-label^='Override first']");
            assertThat(browser.text("override")).contains("and ip");
            browser.click("[aria-label^='Override second']");
            assertThat(browser.text("override")).doesNotContain("and ip");

            browser.fill("#override [name=note]", "");
            browser.evaluate(
                    "(select => (select.value = 'org', select.dispatchEvent(new Event('change'))))(document.getElementById('override-rule'))");
            assertThat(browser.evaluate("document.querySelector('#override [name=attribute]').value"))
                    .isEqualTo("org");
            browser.evaluate("window.confirm = question => !(document.title = question)");
            draft("client", "203.0.113.9", "1d");
            assertThat(browser.evaluate("document.title")).contains("looks like an address");
            draft("ip", "203.0.113.9/2", "1d");
            browser.awaitText("override-result", "covers the whole range 192.0.0.0/2");
            draft("client", "ana", "1M");
            browser.awaitText("override-result", "could be minutes or months");
            browser.fill("#override [name=for]", "30d");
            assertThat(browser.text("override-result")).isEmpty();
            browser.doubleClick("#override button");
            browser.awaitText("overrides", "0/s, 5/hour");
            assertThat(new Admin(node).get("overrides").getJsonArray("overrides"))
                    .hasSize(1);

            awaitOverride(new Admin(node), "{'rule': 'org', 'match': {'org': 'Acme'}, 'limits': '0/s'}");
            assertThat(node.check("{'client': 'ben', 'path': '/orgs/Acme'}").getString("refusedBy"))
                    .isEqualTo("org");
        }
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
}
