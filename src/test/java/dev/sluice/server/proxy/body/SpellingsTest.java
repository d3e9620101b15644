package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.engine.BodyNeeds;
import dev.sluice.http.ProblemException;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import io.vertx.core.json.JsonArray;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Sends generated bodies to real Django and Express. Whatever Sluice lets through, it must have read as they do. */
class SpellingsTest extends StartsServers {
    private static final String FIELD = "body.username";
    private static final BodyNeeds NEEDS = new BodyNeeds(Set.of(FIELD), Set.of(FIELD), false);
    private static final String BOM = "\u00ef\u00bb\u00bf";
    private static final String FORM = "application/x-www-form-urlencoded";

    private final SplittableRandom random = new SplittableRandom(Long.getLong("seed", 1));

    /** Each character of the text stands for one byte. */
    private record Body(String type, String text) {}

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
                                        "username",
                                        "other",
                                        "\\u0075sername",
                                        "Username",
                                        "username ",
                                        "x\":{\"username\":\"cy\"},\"y")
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
                                        "\"&username=ben&\""))
                + any("}", "} ", "}{\"username\":\"ben\"}", ",}");
    }

    private String form() {
        return any("", BOM, "&", "?", "x=#&")
                + fields(
                        any("&", ";", "&&"),
                        () -> any(
                                        "username",
                                        "other",
                                        "%75sername",
                                        "USERNAME",
                                        "username[]",
                                        "username[0]",
                                        "[username]",
                                        "%5Busername%5D",
                                        "[username]%zz",
                                        "[username]x=y]",
                                        "+username",
                                        "username%00",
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
                                        "name=\"username\"",
                                        "name=\"other\"",
                                        "name=username",
                                        "NAME=\"username\"",
                                        "name=\" username\"",
                                        "name='username'",
                                        "name*=utf-8''username",
                                        "name=\"other\"; name=\"username\"",
                                        "name=\"user\\name\"",
                                        "name=\"username\"; filename=\"\"",
                                        "name=\"username[]\"",
                                        "filename=\"a; name=username\"; name=other")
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
                        "--b--\r\n--b\r\nContent-Disposition: form-data; name=username\r\n\r\ncy\r\n--b--");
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

    private static Request read(Body body) {
        return new RequestBody(NEEDS, List.of(body.type()), List.of(), 1 << 20)
                .addTo(Request.EMPTY, body.text().getBytes(ISO_8859_1), true)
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
        python.awaitPort(django);
        Set<String> counted = new HashSet<>();
        int refused = 0;

        for (Body body : Stream.generate(this::body).limit(6_000).distinct().toList()) {
            String account;
            try {
                account = requireNonNullElse(read(body).get(FIELD), "");
            } catch (BadInputException | ProblemException e) {
                refused++;
                continue;
            }
            for (int port : new int[] {django, express}) {
                Wire.Answer answer = Wire.post(port, "/account", body.text(), "Content-Type: " + body.type());
                for (Object read : answer.status() == 200 ? new JsonArray(answer.body()) : new JsonArray()) {
                    if (!read.toString().isBlank()) {
                        assertThat(account)
                                .as("%s, as read by %s", body, port == django ? "Django" : "Express")
                                .isEqualTo(read.equals("True") ? "true" : read); // Python spells the boolean so.
                        counted.add(body.type().substring(0, 13).toLowerCase(Locale.ROOT) + " " + (port == django) + " "
                                + read);
                    }
                }
            }
        }

        assertThat(refused).isGreaterThan(500);
        for (String type : List.of("application/j", "application/x", "multipart/for")) {
            assertThat(counted).contains(type + " true ana", type + " false ana", type + " true é", type + " false é");
        }
    }

    @Test
    void aNumberHasOneText() {
        assertThat(Stream.of("100", "1e2", "100.0", "100.000000000000000001")
                        .map(number -> read(new Body("application/json", "{\"username\": " + number + "}"))
                                .get(FIELD)))
                .containsOnly("100");
    }
}
