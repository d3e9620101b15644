package dev.sluice.rules.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.support.text.BadInputException;
import java.util.List;
import java.util.stream.Stream;

/** A path has one normal form, which can be typed again. Its query and the cookies are read or clearly refused. */
public final class PathFuzzer implements Fuzzer {
    @Override
    public List<String> seeds() {
        return Stream.concat(
                        Fuzzer.foreignTexts(),
                        Stream.of(
                                "/a\\..%5Cb\\#",
                                "%41a".repeat(2_000),
                                "/a/b/../c;v=1/%2e%2E//d/?key=a+b&key=a%20b#f",
                                "http://host/%C3%A9%3F%25",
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
            assertThat(CaseFolding.foldName(text)).hasSizeLessThanOrEqualTo(6 * input.length);
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
    }
}
