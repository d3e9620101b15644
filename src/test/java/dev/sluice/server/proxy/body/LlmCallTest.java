package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.BodyNeeds;
import dev.sluice.rules.request.Request;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LlmCallTest {
    private static RequestBody.Described read(String path, byte[] body, String... encodings) {
        return new RequestBody(
                        new BodyNeeds(Set.of(), Set.of(), true),
                        List.of("application/json"),
                        List.of(encodings),
                        1 << 20)
                .addTo(Request.EMPTY.with(Request.PATH, path), body, true);
    }

    private static RequestBody.Described read(String json) {
        return read("/v1/chat/completions", json.replace('\'', '"').getBytes(UTF_8));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            { 'é': 1.0e0, 'stream': true}                                  | { USAGE,'é': 1.0e0, 'stream': true}
            \uFEFF{'STREAM': 'true'}                                       | \uFEFF{USAGE,'STREAM': 'true'}
            {'stream_options': null , 'stream': 1}                         | {USAGE,'stream': 1}
            {'stream': true, 'Stream_Options': {'include_usage': true} }   | {'stream': true, USAGE}
            {'stream': true, 'stream_options': {'include_usage': true, 'INCLUDE_USAGE': false}} | {'stream': true, USAGE}
            {'stream': true, 'stream_options': {'a': [1], 'include_usage': 0}} | {'stream': true, 'stream_options':{'a':[1],'include_usage':true}}
            {'stream': true, 'a': {'stream_options': {'include_usage': true}}} | {USAGE,'stream': true, 'a': {'stream_options': {'include_usage': true}}}
            {'stream': true, 'stream_options': {'include_usage': true}}    |
            {'stream': false, 'a': {'stream': true}, 'b': [true]}          |
            {'stream': null}                                               |
            """)
    void aStreamIsAskedForItsUsageAndNothingElseChanges(String sent, String forwarded) {
        byte[] changed = read(sent).changedBody();

        assertThat(changed == null ? null : new String(changed, UTF_8).replace('"', '\''))
                .isEqualTo(
                        forwarded == null
                                ? null
                                : forwarded.replace("USAGE", "'stream_options':{'include_usage':true}"));
    }

    @Test
    void otherApisAreLeftAloneAndAnUnclearStreamIsRefused() {
        assertThat(read("/v1/messages", "{\"stream\": true}".getBytes(UTF_8)).changedBody())
                .isNull();
        assertThatThrownBy(() ->
                        read("{'stream': true, 'stream_options': {'include_usage': true}, 'stream_options': null}"))
                .hasMessageContaining("stream_options");
        assertThatThrownBy(() -> read("/v1/chat/completions", "{\"stream\": true}".getBytes(StandardCharsets.UTF_16LE)))
                .hasMessageContaining("UTF-8");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'image_url': {'url': 'data:image/jpeg;base64,FILE'}}  | 1000
            {'image_url': 'data:image/jpeg;base64,FILE'}           | 1000
            {'source': {'data': 'FILE', 'type': 'base64'}}         | 1000
            {'input_audio': {'data': 'FILE'}}                      | 1000
            {'inlineData': {'data': 'FILE'}}                       | 1000
            {'file': {'file_data': 'FILE'}}                        | 1000
            {'images': ['FILE', 'FILE']}                           | 2000
            {'text': 'data:image/jpeg;base64,FILE'}                | 100000
            """)
    void anInlineFileCountsAThousandTokens(String part, long tokens) {
        assertThat(read("{'messages': [" + part.replace("FILE", "A".repeat(400_000)) + "]}")
                        .request()
                        .tokens()
                        .input())
                .isBetween(tokens, tokens + 20);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'max_tokens': 50, 'n': 3}                        | 150 | false
            {'generationConfig': {'maxOutputTokens': 70}}     | 70  | false
            {'options': {'num_predict': 9}, 'background': true} | 9 | true
            {'tools': [{'background': 'opaque'}], 'background': false} | -1 | false
            """)
    void aCallSaysHowMuchItMayGenerate(String body, long maxOutput, boolean background) {
        assertThat(read(body).request().tokens())
                .extracting(Request.Tokens::maxOutput, Request.Tokens::background)
                .containsExactly(maxOutput, background);
    }
}
