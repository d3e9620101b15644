package dev.sluice.rules.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.Metering;
import dev.sluice.rules.Response;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.server.proxy.backend.Backends;
import dev.sluice.server.proxy.backend.ProxyRoute;
import dev.sluice.server.proxy.backend.ProxyRoutes;
import dev.sluice.support.text.BadInputException;
import java.net.InetAddress;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.text.Normalizer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A path has one normal form, which can be typed again, and one route. The same text is also a query, a cookie and a name to fold,
 * and each must give what a plain definition gives.
 */
public final class PathFuzzer implements Fuzzer {
    /** The plain definitions are slow, so a longer input is only timed. */
    private static final int MAX_COMPARED_BYTES = 300;

    private final ProxyRoutes routes = new ProxyRoutes(null);
    private final Metering signIn = RuleSetReader.parse(
                    "rules: [{name: r, limits: 1/s, count-unless: {sets-cookie: key}}]")
            .rule("r")
            .metering();

    public PathFuzzer() {
        addRoute("api", List.of(), List.of("/api/**"));
        addRoute("files", List.of(), List.of("/api/{id}/files"));
        addRoute("shops", List.of("*.shop.test"), List.of());
        addRoute("admin", List.of("www.shop.test"), List.of("/admin/**"));
    }

    private void addRoute(String name, List<String> hosts, List<String> paths) {
        Backends none = new Backends(List.of(), InetAddress::getAllByName, Duration.ZERO, null);
        routes.add(new ProxyRoute(name, none, Map.of(), true), hosts, paths);
    }

    @Override
    public List<String> seeds() {
        return Stream.concat(
                        Fuzzer.foreignTexts(),
                        Stream.of(
                                "/a\\..%5Cb\\#",
                                "%41a".repeat(2_000),
                                "/a/b/../c;v=1/%2e%2E//d/?key=a+b&key=a%20b#f",
                                "http://host/%C3%A9%3F%25",
                                "/API/7/files x.test",
                                "/api//../admin/a WWW.shop.test.:80",
                                "/admin%5Ca www.shop.test",
                                "key=a; Max-Age=0; Expires=Thu, 01 Jan 1970 00:00:01 GMT",
                                "key=a; Path=/; SameSite=Lax",
                                Fuzzer.utf8(" ÅŁæ\u200dİß" + "\u0301\u0316".repeat(9) + "ｶﾞ"),
                                "key=\"a%20b\"; other=1"))
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, UTF_8);
        for (String normal : Stream.concat(Stream.of(Paths.normalize(text)), Paths.otherReadings(text).stream())
                .toList()) {
            assertThat(normal).startsWith("/").doesNotContain("//", "/./", "/../");
            assertThat(Paths.normalize(Paths.escape(normal))).isEqualTo(normal);
        }
        try {
            Request request = new Request()
                    .set(Request.PATH, text)
                    .set(Request.HOST, text)
                    .set(Request.METHOD, text)
                    .set(Request.ALL_COOKIES, text);
            List.of(Request.PATH, Request.HOST, Request.METHOD, "query.key", "cookie.key")
                    .forEach(request::get);
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
        assertThat(CaseFolding.foldName(text)).hasSizeLessThanOrEqualTo(6 * input.length);
        if (input.length <= MAX_COMPARED_BYTES) {
            foldsAsDefined(text);
            takesOneRoute(text.split(" ", 2));
            givesItsParameterAndCookie(text);
            setsACookieOnlyIfItSaysSo(text);
        }
    }

    private static void foldsAsDefined(String text) {
        assertThat(CaseFoldingTest.differs(text)).isFalse();
        assertThat(CaseFolding.foldAccents(Normalizer.normalize(text, Normalizer.Form.NFD)))
                .isEqualTo(CaseFolding.foldAccents(text))
                .doesNotContainPattern("[\u0300-\u036fáøł]");
    }

    /** The request is refused exactly if the readings of its path lead to different routes. */
    private void takesOneRoute(String[] targetAndHost) {
        String target = "/" + targetAndHost[0].replaceFirst("^/", "");
        Request request = new Request().describing("GET", target, targetAndHost[targetAndHost.length - 1]);
        String host = requireNonNullElse(request.get(Request.HOST), "");
        List<String> expected = Stream.concat(Stream.of(Paths.normalize(target)), Paths.otherReadings(target).stream())
                .map(path -> routeOf(host, CaseFolding.fold(path)))
                .distinct()
                .toList();
        try {
            assertThat(expected).containsExactly(String.valueOf(routes.choose(request)));
        } catch (BadInputException ambiguous) {
            assertThat(expected).hasSizeGreaterThan(1);
        }
    }

    private static String routeOf(String host, String path) {
        if (host.equals("www.shop.test") && (path + "/").startsWith("/admin/")) {
            return "admin";
        } else if (host.endsWith(".shop.test")) {
            return "shops";
        } else if (path.matches("/api/[^/]+/files")) {
            return "files";
        }
        return (path + "/").startsWith("/api/") ? "api" : "null";
    }

    private static void givesItsParameterAndCookie(String text) {
        String value = "a" + text;
        String escaped = URLEncoder.encode(value, UTF_8);
        Request written = new Request()
                .set(Request.PATH, "/?a=b&key=" + escaped)
                .set(Request.ALL_COOKIES, "a=b; key=" + escaped.replace("+", "%20"));
        assertThat(List.of(written.get("query.key"), written.get("cookie.key"))).containsOnly(value);

        Request sent = new Request().set(Request.PATH, text).set(Request.ALL_COOKIES, text);
        agrees(
                sent,
                "query.key",
                Stream.of(sent.query().split("#", 2)[0].split("&", -1))
                        .filter(pair -> pair.matches("key=([\\w+]|%[2-7]\\p{XDigit})+"))
                        .map(pair -> URLDecoder.decode(pair.substring("key=".length()), UTF_8)));
        agrees(
                sent,
                "cookie.key",
                Stream.of(text.split("; *", -1))
                        .filter(pair -> pair.matches("key=(\"?)\\w+\\1"))
                        .map(pair -> pair.substring("key=".length()).replace("\"", "")));
    }

    /** Each value that was plainly sent is the attribute, unless the request is refused. */
    private static void agrees(Request request, String attribute, Stream<String> plainlySent) {
        try {
            String found = request.get(attribute);
            assertThat(plainlySent.filter(value -> !value.isBlank())).allMatch(value -> value.equals(found));
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
    }

    private void setsACookieOnlyIfItSaysSo(String header) {
        boolean forgiven =
                signIn.forgives(new Response(200, name -> name.equals("Set-Cookie") ? List.of(header) : List.of()));
        if (header.matches("key=\\w+(; (Path=/\\w*|SameSite=\\w+|Secure|HttpOnly))*")) {
            assertThat(forgiven).isTrue();
        } else if (!header.contains("key") || header.matches("key=(\\w+; Max-Age=0)?(; [\\w=/]+)?")) {
            assertThat(forgiven).isFalse();
        }
    }
}
