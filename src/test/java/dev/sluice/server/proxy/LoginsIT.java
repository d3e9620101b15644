package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds each login example, as it is shipped, to the recipe's five promises, in front of the real program that it is for. */
@Tag("long")
class LoginsIT extends StartsServers {
    private static final String FORM = "Content-Type: application/x-www-form-urlencoded";
    private static final String RIGHT = Django.PASSWORD;

    @TempDir
    private Path folder;

    private Recipe recipe;

    /**
     * How a program takes a login.
     *
     * @param paths its usual path, and then other spellings that reach it
     * @param body has the name and then the password as {@code %s}
     * @param accepted whether an answer is the one to a right password
     */
    private record Login(List<String> paths, String body, Supplier<Session> session, Predicate<Wire.Answer> accepted) {}

    /** What a browser has got from the login page. */
    private record Session(String fields, List<String> headers) {}

    private void start(String example, int backendPort) throws IOException {
        recipe = run(new Recipe(
                "Login protection", folder, backendPort, Map.of(), block -> block.replace("login.yaml", example)));
    }

    private Wire.Answer send(int host, String method, String target, String body, Stream<String> headers) {
        String[] all = Stream.concat(headers, Stream.of("Content-Length: " + body.length()))
                .toArray(String[]::new);
        try (Wire wire = new Wire(recipe.proxyPort, Programs.otherLoopback(host))) {
            return wire.send(Wire.request(method, target, all).replace("localhost", "shop.example") + body)
                    .read();
        }
    }

    private Wire.Answer attemptAt(Login login, int host, String path, String name, String password, String... headers) {
        Session session = login.session().get();
        return send(
                host,
                "POST",
                path,
                login.body().formatted(name, password) + session.fields(),
                Stream.concat(session.headers().stream(), Stream.of(headers)));
    }

    private Wire.Answer attempt(Login login, int host, String name, String password, String... headers) {
        return attemptAt(login, host, login.paths().get(0), name, password, headers);
    }

    private static <T> List<T> atOnce(int count, IntFunction<T> call) {
        ExecutorService threads = Executors.newFixedThreadPool(count);
        try {
            return IntStream.range(0, count)
                    .mapToObj(i -> CompletableFuture.supplyAsync(() -> call.apply(i), threads))
                    .toList()
                    .stream()
                    .map(CompletableFuture::join)
                    .toList();
        } finally {
            threads.shutdown();
        }
    }

    private static long passed(List<Wire.Answer> answers) {
        return answers.stream().filter(answer -> answer.status() != 429).count();
    }

    private static long passed(int count, IntFunction<Wire.Answer> attempt) {
        return passed(IntStream.range(0, count).mapToObj(attempt).toList());
    }

    private void assertPromises(Login login) {
        String path = login.paths().get(0);
        List<String> spellings = List.of("ana", "ANA", login.body().startsWith("{") ? "\\u00e1na" : "%C3%A1na");

        assertThat(atOnce(35, i -> attempt(login, 2, "ana", RIGHT)))
                .as("right passwords")
                .allMatch(login.accepted());

        assertThat(passed(atOnce(9, i -> attempt(login, 3, spellings.get(i % 3), "guess"))))
                .as("one address at one account")
                .isEqualTo(5);
        assertThat(attempt(login, 3, "ana", RIGHT).status()).isEqualTo(429);
        assertThat(attempt(login, 2, "ana", RIGHT)).as("the owner").matches(login.accepted());

        for (String other : login.paths()) {
            assertThat(attemptAt(login, 2, other, "ana", RIGHT))
                    .as("the login at %s", other)
                    .matches(login.accepted());
        }
        assertThat(passed(
                        35,
                        i -> attemptAt(
                                login, 4, login.paths().get(i % login.paths().size()), "user" + i, "guess")))
                .as("one address at all accounts, on every path")
                .isEqualTo(30);
        Wire.Answer banned = attempt(login, 4, "ana", RIGHT, "Accept: text/html,*/*;q=0.8");
        assertThat(banned.body()).contains("<h1>Too many failed logins</h1>");
        assertThat(Integer.valueOf(banned.headers().get("retry-after")))
                .as("a right password adds no wait")
                .isLessThanOrEqualTo(900);
        assertThat(send(4, "GET", path, "", Stream.of()).status())
                .as("the rest of the site")
                .isNotEqualTo(429);

        assertThat(IntStream.range(0, 35)
                        .map(i -> attempt(login, 5, "user" + i, "guess", "Sec-Fetch-Site: cross-site")
                                .status()))
                .containsOnly(403);
        assertThat(attempt(login, 5, "ana", RIGHT, "Sec-Fetch-Site: same-origin"))
                .as("another site's visitor")
                .matches(login.accepted());

        assertThat(attempt(login, 3, "ana%01", "guess").status())
                .isEqualTo(login.body().startsWith("{") ? 401 : 400);

        assertThat(passed(55, i -> attempt(login, 10 + i / 5, "ana", "guess")))
                .as("all addresses at one account")
                .isEqualTo(50 - 5);
        assertThat(IntStream.range(0, 35)
                        .map(i -> attempt(login, 2, "ana", RIGHT).status()))
                .containsOnly(429);
        assertThat(attempt(login, 2, "ben", "guess").status())
                .as("the owner's address")
                .isNotEqualTo(429);
        assertThat(recipe.log()).doesNotContain("ERROR", "WARN");
    }

    private static Predicate<Wire.Answer> redirectsTo(String end) {
        return answer ->
                answer.status() == 302 && answer.headers().get("location").endsWith(end);
    }

    private int node(String script) {
        int port = Child.freePort();
        run(Programs.nodeScript(script, String.valueOf(port))).awaitPort(port);
        return port;
    }

    @Test
    void aJsonApi() throws IOException {
        start("login.yaml", node("express-login.mjs"));

        assertPromises(new Login(
                List.of("/api/login", "/API/Login/"),
                "{\"username\": \"%s\", \"password\": \"%s\"}",
                () -> new Session("", List.of("Content-Type: application/json")),
                answer -> answer.status() == 200));
        assertThat(Stream.of("/login.json", "/index.php/login", "/api/login.php/x"))
                .allMatch(path ->
                        send(4, "POST", path, "username=ana", Stream.of(FORM)).status() == 429);
    }

    @Test
    void django(@TempDir Path project) throws IOException {
        start("login-django.yaml", run(new Django(project)).port());
        String token = "a".repeat(32);

        assertPromises(new Login(
                List.of("/admin/login/", "/admin/%6cogin/"),
                "username=%s&password=%s",
                () -> new Session("&csrfmiddlewaretoken=" + token, List.of(FORM, "Cookie: csrftoken=" + token)),
                redirectsTo("/accounts/profile/")));
    }

    @Test
    void passport() throws IOException {
        start("login-passport.yaml", node("passport-login.mjs"));

        assertPromises(new Login(
                List.of("/login", "/LOGIN/"),
                "username=%s&password=%s",
                () -> new Session("", List.of(FORM)),
                redirectsTo("/")));
        assertThat(send(3, "POST", "/login", "username=ben&password=guess", Stream.of(FORM + "; charset=ISO-8859-1"))
                        .status())
                .isEqualTo(302);
        assertThat(send(3, "POST", "/login?username=ana&password=guess", "", Stream.of())
                        .status())
                .isEqualTo(429);
        assertThat(send(3, "POST", "/login?username=ana", "username=&password=guess", Stream.of(FORM))
                        .status())
                .isEqualTo(400);
    }

    @Test
    void wordPress(@TempDir Path project) throws IOException {
        start("login-wordpress.yaml", run(new WordPress(project)).port);

        // With reauth, a wrong password deletes the cookie that a right one sets.
        assertThat(passed(7, i -> send(6, "POST", "/wp-login.php?reauth=1", "log=cy&pwd=guess", Stream.of(FORM))))
                .isEqualTo(5);
        assertThat(Stream.of("ana<a>", "ana%2541", "ana%26x;"))
                .allMatch(name -> send(6, "POST", "/wp-login.php", "log=" + name + "&pwd=" + RIGHT, Stream.of(FORM))
                                .status()
                        == 400);
        String call = "<methodCall><methodName>wp.getUsersBlogs</methodName><params><param><value>ana</value></param>"
                + "<param><value>guess</value></param></params></methodCall>";
        assertThat(passed(7, i -> send(6, "POST", "/xmlrpc.php/" + i, call, Stream.of("Content-Type: text/xml"))))
                .isEqualTo(5);
        assertPromises(new Login(
                List.of("/wp-login.php", "/wp-login.php/x"),
                "log=%s&pwd=%s",
                () -> new Session("", List.of(FORM)),
                redirectsTo("/wp-admin/")));
    }

    @Test
    void springSecurity(@TempDir Path project) throws IOException {
        int port = Child.freePort();
        Child build = run(new Child(
                "sh",
                "-c",
                "cp -r src/test/resources/spring-login/. \"$0\" && ./mvnw -B -q -f \"$0\" \"$1\" package",
                project.toString(),
                "-Dmaven.repo.local=" + System.getProperty("maven.repo.local")));
        assertThat(build.exitCode(Duration.ofMinutes(10)))
                .withFailMessage(build::output)
                .isZero();
        run(new Child(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-jar",
                        project.resolve("target/login.jar").toString(),
                        "--server.address=127.0.0.1",
                        "--server.port=" + port,
                        "--spring.security.user.name=ana",
                        "--spring.security.user.password=" + RIGHT))
                .awaitPort(port);
        start("login-spring.yaml", port);
        Supplier<Session> session = () -> {
            Wire.Answer page = Wire.get(port, "/login");
            return new Session(
                    "&_csrf=" + page.body().replaceFirst("(?s).*name=\"_csrf\"[^>]*value=\"([^\"]+)\".*", "$1"),
                    List.of(FORM, "Cookie: " + page.headers().get("set-cookie").replaceFirst(";.*", "")));
        };

        assertThat(atOnce(12, i -> basic(6, "ana:" + RIGHT, "*/*").body())).containsOnly("Welcome");
        assertThat(passed(7, i -> basic(6, "cy:guess", i % 2 == 0 ? "*/*" : "text/html")))
                .isEqualTo(5);
        assertThat(send(6, "GET", "/", "", Stream.of("Authorization: Basic_Y3k6Z3Vlc3M="))
                        .status())
                .isEqualTo(400);
        assertPromises(new Login(List.of("/login", "/%6cogin"), "username=%s&password=%s", session, redirectsTo("/")));
        assertThat(basic(4, "dan:guess", "*/*").status())
                .as("an address that the form has banned")
                .isEqualTo(429);
    }

    private Wire.Answer basic(int host, String pair, String accept) {
        String encoded = Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
        return send(host, "GET", "/", "", Stream.of("Authorization: Basic " + encoded, "Accept: " + accept));
    }
}
