package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Child;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.engine.BodyNeeds;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.ProblemException;
import io.vertx.core.json.JsonArray;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends generated bodies and queries to real Django, Express and PHP. Whatever Sluice lets through, it must have read as they do. */
class SpellingsTest extends StartsServers {
    private static final String FIELD = "body.user_name";
    private static final BodyNeeds NEEDS = new BodyNeeds(Set.of(FIELD), Set.of(FIELD), false);
    private static final String BOM = "\u00ef\u00bb\u00bf";
    private static final String FORM = "application/x-www-form-urlencoded";

    private final SplittableRandom random = new SplittableRandom(Long.getLong("seed", 1));

    /** Each character of the text stands for one byte. */
    private record Body(String type, String text, String query) {
        Body(String type, String text) {
            this(type, text, "");
        }
    }

    /** The first choice is the regular one, and comes most often. */
    private String any(String... choices) {
        return choices[random.nextInt(4) > 0 ? 0 : random.nextInt(choices.length)];
    }

    private String fields(String separator, Supplier<String> field) {
        return Stream.generate(field).limit(1 + random.nextInt(3)).collect(Collectors.joining(separator));
    }

    private String charset() {
        return any(
                "",
                "; charset=utf-8",
                ";charset=\"UTF-8\"",
                "; charset=iso-8859-1",
                "; charset=utf-16",
                "; charset=utf-7",
                "; charset*=utf-8''utf-16",
                "; charset=utf-8; charset=latin1",
                ", application/json");
    }

    private String json() {
        return any("", BOM, " ", "\n") + "{"
                + fields(
                        ",",
                        () -> "\""
                                + any(
                                        "user_name",
                                        "other",
                                        "\\u0075ser_name",
                                        "User_name",
                                        "user_name ",
                                        "x\":{\"user_name\":\"cy\"},\"y")
                                + "\":"
                                + any(
                                        "\"ana\"",
                                        "\"ben\"",
                                        "\"\\u0061na\"",
                                        "\"\u00c3\u00a9\"",
                                        "\"\u00c1\u00a1na\"",
                                        "7",
                                        "[\"ben\"]",
                                        "null",
                                        "true",
                                        "\"&user_name=ben&\""))
                + any("}", "} ", "}{\"user_name\":\"ben\"}", ",}");
    }

    private String form() {
        return any("", BOM, "&", "?", "x=#&")
                + fields(
                        any("&", ";", "&&"),
                        () -> any(
                                        "user_name",
                                        "other",
                                        "%75ser_name",
                                        "USER_NAME",
                                        "user_name[]",
                                        "user_name[0]",
                                        "[user_name]",
                                        "%5Buser_name%5D",
                                        "[user_name]%zz",
                                        "[user_name]x=y]",
                                        "+user_name",
                                        "user_name%00",
                                        "user_name%00x",
                                        "user.name",
                                        "user+name",
                                        "user[name",
                                        "\u00ff")
                                + any("=", "", "==")
                                + any(
                                        "ana",
                                        "ben",
                                        "%61na",
                                        "a+na",
                                        "%C3%A9",
                                        "\u00c3\u00a9",
                                        "%E9",
                                        "%",
                                        "ana]=x",
                                        "ana;x",
                                        "ana%01",
                                        "ana#x",
                                        ""));
    }

    private String multipart() {
        return any("", "\r\n", "preamble\r\n", json() + "\r\n")
                + fields(
                        "",
                        () -> "--b" + any("\r\n", " \r\n", "\n", "x\r\n")
                                + any(
                                        "Content-Disposition: form-data; ",
                                        "content-disposition:form-data;",
                                        "Content-Disposition: attachment; ",
                                        "Content-Disposition: form-data;\r\n ",
                                        "Content-Disposition: form-data; name=other\r\nContent-Disposition: form-data; ")
                                + any(
                                        "name=\"user_name\"",
                                        "name=\"other\"",
                                        "name=user_name",
                                        "NAME=\"user_name\"",
                                        "name=\" user_name\"",
                                        "name='user_name'",
                                        "name=\"user.name\"",
                                        "a=it's; name=\"x';name=user_name;\"",
                                        "name*=utf-8''user_name",
                                        "name=\"other\"; name=\"user_name\"",
                                        "name=\"user_\\name\"",
                                        "name=\"user_name\"; filename=\"\"",
                                        "name=\"user_name[]\"",
                                        "filename=\"a; name=user_name\"; name=other")
                                + any(
                                        "",
                                        "\r\nContent-Transfer-Encoding: base64",
                                        "\r\nContent-Type: text/plain; charset=utf-16le",
                                        "\r\nContent-Type: text/plain")
                                + "\r\n\r\n"
                                + any("ana", "ben", "YmVu", "\u00c3\u00a9", "\u00e9", "ana--b", "ana\r\n", "")
                                + any("\r\n", "\n", ""))
                + any(
                        "--b--\r\n",
                        "--b--",
                        "",
                        "--b--\r\n--b\r\nContent-Disposition: form-data; name=user_name\r\n\r\ncy\r\n--b--");
    }

    private Body body() {
        return switch (random.nextInt(7)) {
            case 0, 1 -> new Body(any("application/json", "APPLICATION/JSON", FORM, "text/plain") + charset(), json());
            case 2, 3 -> new Body(FORM + charset(), form());
            case 4 ->
                new Body(
                        any("application/json", FORM),
                        new String(json().getBytes(StandardCharsets.UTF_16LE), ISO_8859_1));
            default ->
                new Body(
                        "multipart/form-data; "
                                + any("boundary=b", "boundary=\"b\"", "boundary=c; boundary=b", "BOUNDARY=b")
                                + charset(),
                        multipart());
        };
    }

    private Body withQuery(Body body) {
        String query = random.nextInt(4) > 0 ? "" : "?" + form().replaceAll("[^!-~]|#", "");
        return new Body(body.type(), query.isEmpty() || random.nextBoolean() ? body.text() : "", query);
    }

    private static Request read(Body body) {
        return new RequestBody(NEEDS, List.of(body.type()), List.of(), 1 << 20)
                .addTo(
                        Request.EMPTY.with(Request.PATH, "/account" + body.query()),
                        body.text().getBytes(ISO_8859_1),
                        true)
                .request();
    }

    @Test
    void noSpellingReachesABackendWithoutBeingCountedForItsAccount() {
        int django = Child.freePort();
        int express = Child.freePort();
        Child python = run(new Child(
                Programs.python("django", "python3-django"),
                "src/test/resources/django-account.py",
                String.valueOf(django)));
        run(Programs.nodeScript("express-login.mjs", String.valueOf(express))).awaitPort(express);
        int php = Child.freePort();
        run(new Child(Programs.require("php", "php-cli"), "-S", "127.0.0.1:" + php, "src/test/resources/account.php"))
                .awaitPort(php);
        python.awaitPort(django);
        Map<String, Integer> ports = Map.of("Django", django, "Express", express, "PHP", php);
        Set<String> counted = new HashSet<>();
        int refused = 0;

        for (Body body : Stream.generate(this::body)
                .map(this::withQuery)
                .limit(6_000)
                .distinct()
                .toList()) {
            String account;
            try {
                account = requireNonNullElse(read(body).get(FIELD), "");
            } catch (BadInputException | ProblemException e) {
                refused++;
                continue;
            }
            for (String server : ports.keySet()) {
                Wire.Answer answer = Wire.post(
                        ports.get(server), "/account" + body.query(), body.text(), "Content-Type: " + body.type());
                for (Object read : answer.status() == 200 ? new JsonArray(answer.body()) : new JsonArray()) {
                    if (!read.toString().isBlank() && !read.equals("None")) {
                        assertThat(account)
                                .as("%s, as read by %s", body, server)
                                .isEqualTo(read.equals("True") ? "true" : read); // Python spells the boolean so.
                        String place =
                                body.text().isEmpty() ? "query" : body.type().substring(0, 13);
                        counted.add(place.toLowerCase(Locale.ROOT) + " " + server + " " + read);
                    }
                }
            }
        }
        assertThat(refused).isGreaterThan(500);
        for (String place : List.of("application/j", "application/x", "multipart/for", "query")) {
            ports.keySet()
                    .forEach(server ->
                            assertThat(counted).contains(place + " " + server + " ana", place + " " + server + " é"));
        }
    }

    @Test
    void aNumberHasOneText() {
        assertThat(Stream.of("100", "1e2", "100.0", "100.000000000000000001")
                        .map(number -> read(new Body("application/json", "{\"user_name\": " + number + "}"))
                                .get(FIELD)))
                .containsOnly("100");
    }

    @Test
    void asciiMayNameAnyCharsetThatExtendsIt() {
        String latin = FORM + "; charset=ISO-8859-1";

        assertThat(read(new Body(latin, "user_name=ana&password=%E9")).get(FIELD))
                .isEqualTo("ana");
        assertThatThrownBy(() -> read(new Body(latin, "user_name=%C3%A9"))).isInstanceOf(BadInputException.class);
        assertThatThrownBy(() -> read(new Body(latin, "user_name=\u00c3\u00a9")))
                .isInstanceOf(ProblemException.class);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "X: Content-Disposition: form-data; name=user_name\r\nContent-Disposition: form-data; name=other",
                "Content-Disposition: form-data; name=other; filename=\"a; name=user_name\"",
                "Content-Disposition: form-data; name='user_name'"
            })
    void aPartThatRackOrPhpWouldNameDifferentlyIsRefused(String head) {
        assertThatThrownBy(() ->
                        read(new Body("multipart/form-data; boundary=b", "--b\r\n" + head + "\r\n\r\nana\r\n--b--")))
                .hasMessageContaining("not valid multipart");
    }
}
