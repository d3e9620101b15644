package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.sluice.engine.BodyNeeds;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.http.Problem;
import dev.sluice.http.ProblemException;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A body gives its fields, or is refused as the client's mistake. The input's first line is the content type. */
public final class BodyFuzzer implements Fuzzer {
    private static final Set<String> FIELDS = Set.of("body.name", "body.user.id");

    @Override
    public List<String> seeds() {
        Stream<String> foreign = Fuzzer.foreignTexts()
                .flatMap(text -> Stream.of(
                        "application/json\n{" + ("\"" + text.substring(0, 256) + "\": 1, ").repeat(30)
                                + "\"name\": \"a\"}",
                        "application/json\n{\"" + text + "\": 1}",
                        "application/x-www-form-urlencoded\n" + text.substring(0, 600) + "=1&name="
                                + text.substring(0, 600)));
        return Stream.concat(
                        foreign,
                        Stream.of(
                                "application/json; charset=\"utf-8\"\n{\"name\": \"a\\n\", \"user\": {\"id\": 1.5e3}, \"max_tokens\": 9, \"n\": 2, \"list\": [{}]}",
                                "application/json\n{\"stream\": true, \"stream_options\": {\"include_usage\": false}, \"images\": [\"A\"], \"url\": \"data:\"}",
                                "application/x-www-form-urlencoded\nname=a+%C3%A9&user[id]=1&user.id=1",
                                "multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; name=\"name\"\r\nContent-Type: text/plain\r\n\r\nana\r\n--b--\r\n"))
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        String[] parts = new String(input, ISO_8859_1).split("\n", 2);
        try {
            RequestBody body =
                    new RequestBody(new BodyNeeds(FIELDS, FIELDS, true), List.of(parts[0]), List.of(), 1 << 20);
            Request chat = Request.EMPTY.with(Request.PATH, "/v1/chat/completions");
            RequestBody.Described read = body.addTo(chat, parts[parts.length - 1].getBytes(ISO_8859_1), true);
            assertThat(read.request().tokens().input()).isBetween(0L, 1_000L * input.length);
            if (read.changedBody() != null && parts[0].startsWith("application/json")) {
                assertThat(assertDoesNotThrow(() -> body.addTo(chat, read.changedBody(), true))
                                .changedBody())
                        .isNull();
            }
        } catch (BadInputException | ProblemException refused) {
            assertThat(Problem.of(refused).status()).isIn(400, 413, 415);
        }
    }
}
