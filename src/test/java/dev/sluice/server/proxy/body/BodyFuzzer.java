package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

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
                                "application/x-www-form-urlencoded\nname=a+%C3%A9&user[id]=1&user.id=1",
                                "multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; name=\"name\"\r\nContent-Type: text/plain\r\n\r\nana\r\n--b--\r\n"))
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        String[] parts = new String(input, ISO_8859_1).split("\n", 2);
        try {
            Request request = new RequestBody(new BodyNeeds(FIELDS, FIELDS, true), List.of(parts[0]), List.of())
                    .addTo(Request.EMPTY, parts[parts.length - 1].getBytes(ISO_8859_1));
            assertThat(request.tokens().input()).isBetween(0L, (long) input.length);
        } catch (BadInputException | ProblemException refused) {
            assertThat(Problem.of(refused).status()).isIn(400, 413, 415);
        }
    }
}
