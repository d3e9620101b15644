package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UsageMeterTest {
    private static final int ESTIMATED_INPUT = 30;

    /** Each response with its charge. Single quotes stand for double ones. */
    private static final Map<String, Long> RESPONSES = Map.of(
            "{'input_tokens': 5000}",
            0L,
            "{'choices': [{'message': {'content': 'a \\' \\\\'}}], 'usage': {'prompt_tokens': 9, 'completion_tokens': 12, 'total_tokens': 21,"
                    + " 'completion_tokens_details': {'reasoning_tokens': 8, 'total_tokens': 5}}}",
            21L,
            "{'usage': {'input_tokens': 1, 'cache_read_input_tokens': 20, 'cache_creation_input_tokens': null, 'output_tokens': 300},\n"
                    + " 'content': [{'input': {'usage': {'output_tokens': 9}, 'message': {'usage': {'output_tokens': 9}}}}]}",
            321L,
            "{'choices': [{'message': {'role': 'assistant', 'content': '" + "é".repeat(400) + "'}}]}",
            ESTIMATED_INPUT + 200L,
            """
            data: {'choices': [{'delta': {'content': 'data: é'}}], 'usage': null}

            : keep-alive

            data: oops '

            data:{'choices': [],
            data: 'usage': {'total_tokens': 1234}}

            data: [DONE]

            """,
            1_234L,
            "data: {'choices': [{'delta': {'role': 'assistant', 'content': 'Hi'}}]}\n\ndata: {'choices': [{'delta': {'content': 'there'}}]}\n\n",
            ESTIMATED_INPUT + 3L,
            "event: response.output_text.delta\ndata: {'delta': 'Hello'}\n\nevent: response.completed\n"
                    + "data: {'response': {'output': [{'result': '" + "A".repeat(2_000)
                    + "'}], 'usage': {'input_tokens': 5, 'output_tokens': 6, 'total_tokens': 11}}}\n\n",
            11L,
            """
            event: message_start
            data: {'message': {'usage': {'input_tokens': 25, 'cache_read_input_tokens': 100, 'output_tokens': 1}}}

            event: message_delta
            data: {'usage': {'output_tokens': 15}}

            event: message_delta
            data: {'usage': {'output_tokens': 40}}   \s

            """,
            165L,
            """
            event: message_start
            data: {'message': {'usage': {'input_tokens': 25, 'output_tokens': 1}}}

            event: content_block_delta
            data: {'delta': {'type': 'text_delta', 'text': 'twelve bytes'}}

            """,
            28L);

    private static long tokens(byte[] response, int... cuts) {
        UsageMeter meter =
                new UsageMeter(response[0] == '{' ? "application/json" : "text/event-stream; charset=utf-8", null);
        int from = 0;
        for (int to : IntStream.concat(IntStream.of(cuts).sorted(), IntStream.of(response.length))
                .toArray()) {
            meter.read(Unpooled.wrappedBuffer(response, from, to - from));
            from = to;
        }
        return meter.tokens(ESTIMATED_INPUT, true);
    }

    @ParameterizedTest
    @ValueSource(strings = {"\n", "\r\n", "\r"})
    void usageIsTheSameWhereverTheResponseIsSplit(String lineEnd) {
        SplittableRandom random = new SplittableRandom(1);
        RESPONSES.forEach((text, charge) -> {
            byte[] response = text.replace('\'', '"').replace("\n", lineEnd).getBytes(UTF_8);
            assertThat(tokens(response, IntStream.range(0, response.length).toArray()))
                    .as(text)
                    .isEqualTo(charge);
            for (int cut = 0; cut < response.length; cut++) {
                assertThat(tokens(response, cut)).as(text).isEqualTo(charge);
                assertThat(tokens(response, random.ints(5, 0, response.length).toArray()))
                        .as(text)
                        .isEqualTo(charge);
            }
        });
    }
}
