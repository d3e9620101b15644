package dev.sluice.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Browser;
import dev.sluice.Child;
import dev.sluice.Node;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DashboardIT {
    private static final String TAG = "<img src=x onerror=document.title='owned'>";

    @Test
    void anOperatorSeesTrafficAndUnblocksAClientByKeyboard(@TempDir Path profile) throws IOException {
        String rules =
                Node.rules("rules: [{name: search, limits: 3/hour}, {name: trial, limits: 1/hour, shadow: true}]");
        try (Browser browser = new Browser(profile);
                Node node = new Node(rules, "sluice.admin-token=open-sesame").ready()) {
            String origin = "http://127.0.0.1:" + node.port();
            browser.open(origin + "/admin");
            browser.type("wrong" + Browser.ENTER);
            browser.awaitText("sign-in-problem", "not accepted");
            browser.type("open-sesame" + Browser.ENTER);
            browser.awaitText("most-refused", "Nobody has been refused");
            browser.awaitText("rules", "3/1h");

            assertThat(IntStream.range(0, 40).map(i -> node.data(TAG)).filter(status -> status == 429))
                    .hasSize(37);
            Child.eventually(() -> {
                assertThat(node.data(TAG)).isEqualTo(429);
                return browser.evaluate("document.getElementById('tiles').innerText")
                        .contains("1 of 2 rules");
            });
            assertThat(browser.evaluate("document.querySelector('#charts .refused').innerText"))
                    .isNotEqualTo("0 refused");
            browser.awaitText("most-refused", TAG + "\tsearch");
            browser.awaitText("most-refused", "trial shadow\t2");
            assertThat(browser.evaluate("document.images.length + document.title"))
                    .isEqualTo("0Sluice");

            for (int tabs = 0;
                    tabs < 10
                            && !browser.evaluate("document.activeElement.ariaLabel")
                                    .endsWith("under search");
                    tabs++) {
                browser.type(Browser.TAB);
            }
            browser.type(Browser.ENTER);
            browser.awaitText("lookup-result", "0 left of 3");
            browser.screenshot("dark", Path.of("target/dashboard-dark.png"));
            browser.screenshot("light", Path.of("target/dashboard-light.png"));
            browser.type(Browser.TAB + Browser.ENTER);
            browser.awaitText("lookup-result", "3 left of 3");
            assertThat(node.data(TAG)).isEqualTo(200);

            assertThat(browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name).join(' ')")
                            .split(" ", -1))
                    .allMatch(url -> url.startsWith(origin + "/admin/") && !url.contains("sesame"));
            assertThat(node.child().output()).doesNotContain("sesame", "onerror");
        }
    }
}
