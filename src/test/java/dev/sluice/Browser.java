package dev.sluice;

import static io.restassured.RestAssured.given;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.restassured.path.json.JsonPath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Headless Chromium, driven over the WebDriver protocol. To it, every name under {@code .example} is this machine. */
public final class Browser implements AutoCloseable {
    public static final String ENTER = "\uE007";
    public static final String TAB = "\uE004";

    private final int port = Child.freePort();
    private final Child driver;
    private String session = "/session";

    public Browser() {
        String chromium = Programs.require("chromium", "chromium");
        driver = new Child(Programs.require("chromedriver", "chromium-driver"), "--port=" + port).awaitPort(port);
        List<String> arguments = new ArrayList<>(List.of(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--window-size=1440,1080",
                "--user-data-dir=" + newProfile(),
                "--host-resolver-rules=MAP *.example 127.0.0.1 , MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"));
        if (System.getProperty("user.name").equals("root")) {
            arguments.add("--no-sandbox");
        }
        Map<String, Object> options = Map.of("goog:chromeOptions", Map.of("binary", chromium, "args", arguments));
        session += "/"
                + post("", Map.of("capabilities", Map.of("alwaysMatch", options)))
                        .getString("value.sessionId");
    }

    /** Chromium's helpers can still write here after it has quit, which would fail the deletion of a temporary folder. */
    private static Path newProfile() {
        try {
            return Files.createTempDirectory(Files.createDirectories(Path.of("target", "chromium")), "profile")
                    .toAbsolutePath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private JsonPath post(String command, Map<String, Object> body) {
        JsonPath answer = given().baseUri("http://127.0.0.1")
                .port(port)
                .contentType("application/json; charset=utf-8")
                .body(body)
                .post(session + command)
                .jsonPath();
        assertThat(answer.prettify()).doesNotContain("\"stacktrace\"");
        return answer;
    }

    public void open(String url) {
        post("/url", Map.of("url", url));
    }

    /** Presses keys, wherever the focus is. */
    public void type(String keys) {
        List<Map<String, String>> presses = keys.chars()
                .mapToObj(Character::toString)
                .flatMap(key -> Stream.of("keyDown", "keyUp").map(type -> Map.of("type", type, "value", key)))
                .toList();
        post("/actions", Map.of("actions", List.of(Map.of("type", "key", "id", "keyboard", "actions", presses))));
    }

    public String evaluate(String expression) {
        return post(
                        "/execute/sync",
                        Map.of("script", "return Promise.resolve(" + expression + ").then(String)", "args", List.of()))
                .getString("value");
    }

    public void awaitText(String id, String text) {
        await().pollInSameThread()
                .atMost(Duration.ofSeconds(40))
                .untilAsserted(() -> assertThat(text(id)).contains(text));
    }

    public String text(String id) {
        return evaluate("document.getElementById('" + id + "').innerText");
    }

    /** Clicks the element once it is there. */
    public void click(String selector) {
        Child.eventually(
                () -> evaluate("(button => !!button && !button.click())(document.querySelector(`" + selector + "`))")
                        .equals("true"));
    }

    /** Replaces the text of a field by typing. */
    public void fill(String selector, String keys) {
        Child.eventually(
                () -> evaluate("(field => !!field && !(field.focus(), field.select()))(document.querySelector(`"
                                + selector + "`))")
                        .equals("true"));
        type("\uE003" + keys);
    }

    public void resize(int width, int height) {
        post(
                "/goog/cdp/execute",
                Map.of(
                        "cmd",
                        "Emulation.setDeviceMetricsOverride",
                        "params",
                        Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false)));
    }

    public void screenshot(String colourScheme, Path file) throws IOException {
        post(
                "/goog/cdp/execute",
                Map.of(
                        "cmd",
                        "Emulation.setEmulatedMedia",
                        "params",
                        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", colourScheme)))));
        String updated = text("updated");
        Child.eventually(() -> !text("updated").equals(updated));
        String png = post("/goog/cdp/execute", Map.of("cmd", "Page.captureScreenshot", "params", Map.of()))
                .getString("value.data");
        Files.write(file, Base64.getDecoder().decode(png));
    }

    @Override
    public void close() {
        given().baseUri("http://127.0.0.1").port(port).delete(session);
        driver.close();
    }

    /** Clicks twice with the mouse at the same place, once the element is there. */
    public void doubleClick(String selector) {
        String element = "document.querySelector(`" + selector + "`)";
        Child.eventually(() -> evaluate("!!" + element).equals("true"));
        String[] centre = evaluate("(" + element
                        + ".scrollIntoView({block: 'center'}), (box => [box.x + box.width / 2, box.y + box.height / 2].map(Math.round))("
                        + element + ".getBoundingClientRect()))")
                .split(",", -1);
        for (int count = 1; count <= 2; count++) {
            for (String type : List.of("mousePressed", "mouseReleased")) {
                post(
                        "/goog/cdp/execute",
                        Map.of(
                                "cmd",
                                "Input.dispatchMouseEvent",
                                "params",
                                Map.of(
                                        "type",
                                        type,
                                        "x",
                                        Integer.parseInt(centre[0]),
                                        "y",
                                        Integer.parseInt(centre[1]),
                                        "button",
                                        "left",
                                        "clickCount",
                                        count)));
            }
        }
    }
}
