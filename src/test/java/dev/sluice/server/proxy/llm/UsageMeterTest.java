package dev.sluice.server.proxy.llm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.rules.TokenUsage;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class UsageMeterTest {
    private static final String EVENTS = "text/event-stream; charset=utf-8";

    private static Arguments answer(long input, long cached, long cacheWrites, long output, String text) {
        return Arguments.of(new TokenUsage(input, cached, cacheWrites, output), text);
    }

    /** Single quotes stand for double ones. */
    @SuppressWarnings("StringConcatToTextBlock") // Where each line ends matters here, so it is spelled out.
    static Stream<Arguments> answers() {
        return Stream.of(
                answer(
                        5,
                        4,
                        0,
                        12,
                        "{'choices': [{'message': {'content': 'a \\' \\\\'}}], 'usage': {'prompt_tokens': 9, 'completion_tokens': 12, 'total_tokens': 21,"
                                + " 'prompt_tokens_details': {'cached_tokens': 4}, 'completion_tokens_details': {'reasoning_tokens': 8, 'total_tokens': 5}}}"),
                answer(9, 0, 0, 91, "{'usage': {'prompt_tokens': 9, 'completion_tokens': 1, 'total_tokens': 100}}"),
                answer(77, 0, 0, 0, "{'data': [{'embedding': [1, 0.5]}], 'usage': {'total_tokens': 77}}"),
                answer(
                        3,
                        6,
                        1,
                        2,
                        "{'usage': {'prompt_tokens': 10, 'completion_tokens': 2, 'total_tokens': 12, 'cache_read_input_tokens': 6, 'cache_creation_input_tokens': 1}}"),
                answer(
                        1,
                        20,
                        0,
                        300,
                        "{'usage': {'input_tokens': 1, 'cache_read_input_tokens': 20, 'cache_creation_input_tokens': null, 'output_tokens': 300},\n"
                                + " 'content': [{'input': {'usage': {'output_tokens': 9}, 'eval_count': 9, 'message': {'usage': {'output_tokens': 9}}}}]}"),
                answer(
                        55_200,
                        7,
                        0,
                        130,
                        "{'usage': {'input_tokens': 200, 'iterations': [{'input_tokens': 55000, 'output_tokens': 120},"
                                + " {'input_tokens': 200, 'cache_read_input_tokens': 7, 'output_tokens': 10}], 'output_tokens': 10}}"),
                answer(
                        65,
                        40,
                        0,
                        4_895,
                        "[{'candidates': [{'content': {'parts': [{'text': 'Hi'}]}}], 'usageMetadata': {'promptTokenCount': 150, 'totalTokenCount': 150}},\n"
                                + "{'usageMetadata': {'promptTokenCount': 100, 'cachedContentTokenCount': 40, 'toolUsePromptTokenCount': 5, 'candidatesTokenCount': 95,"
                                + " 'thoughtsTokenCount': 4800, 'totalTokenCount': 5000}}]"),
                answer(
                        1_000,
                        0,
                        0,
                        4_000,
                        "{'response': 'Hi', 'done': false}\n{'response': '', 'done': true, 'context': [1, 2], 'prompt_eval_count': 1000, 'eval_count': 4000}\n"),
                answer(
                        96,
                        400,
                        0,
                        11,
                        "{'usage': {'tokens': {'input_tokens': 496.0, 'output_tokens': 11}, 'cached_tokens': 400, 'billed_units': {'input_tokens': 1, 'output_tokens': 9}}}"),
                answer(8, 0, 0, 0, "{'embeddings': {'float': [[0.5]]}, 'meta': {'billed_units': {'input_tokens': 8}}}"),
                answer(
                        6,
                        0,
                        0,
                        2,
                        "event: message-end\ndata: {'delta': {'usage': {'tokens': {'input_tokens': 6, 'output_tokens': 2}}}}\n\n"),
                answer(
                        362,
                        0,
                        0,
                        5_000,
                        "data: {'choices': [{'delta': {}}], 'x_groq': {'usage': {'prompt_tokens': 362, 'completion_tokens': 5000, 'total_tokens': 5362}}}\n\n"),
                answer(
                        30,
                        0,
                        0,
                        1_204,
                        "data: {'choices': [{'delta': {'content': 'data: é'}}], 'usage': null}\n\n: keep-alive\n\ndata: oops '\n\n"
                                + "data:{'choices': [],\ndata: 'usage': {'total_tokens': 1234}}\n\ndata: [DONE]\n\n"),
                answer(
                        2,
                        2,
                        1,
                        6,
                        "event: response.output_text.delta\ndata: {'delta': 'Hello'}\n\nevent: response.completed\ndata: {'response': {'output': [{'result': '"
                                + "A".repeat(600)
                                + "'}], 'usage': {'input_tokens': 5, 'input_tokens_details': {'cached_tokens': 2, 'cache_write_tokens': 1}, 'output_tokens': 6, 'total_tokens': 11}}}\n\n"),
                answer(
                        25,
                        100,
                        0,
                        40,
                        "event: message_start\ndata: {'message': {'usage': {'input_tokens': 25, 'cache_read_input_tokens': 100, 'output_tokens': 1}}}\n\n"
                                + "data: {'usage': {'output_tokens': 15}}\n\ndata: {'usage': {'output_tokens': 40}}   \n\n"),
                answer(
                        3,
                        0,
                        0,
                        0,
                        "data: {'usage': {'iterations': [{'input_tokens': 1}]}}\n\ndata: {'usage': {'iterations': [{'input_tokens': 1}, {'input_tokens': 2}]}}\n\n"),
                // These have no final usage, so their text is counted.
                answer(
                        30,
                        0,
                        0,
                        200,
                        "{'choices': [{'message': {'role': 'assistant', 'content': '" + "é".repeat(400) + "'}}]}"),
                answer(
                        30,
                        0,
                        0,
                        3,
                        "data: {'choices': [{'delta': {'role': 'assistant', 'content': 'Hi'}}]}\n\ndata: {'choices': [{'delta': {'content': 'there'}}]}\n\n"),
                answer(
                        25,
                        0,
                        0,
                        4,
                        "data: {'message': {'usage': {'input_tokens': 25, 'output_tokens': 1}}}\n\ndata: {'delta': {'type': 'text_delta', 'text': 'twelve bytes'}}\n\n"));
    }

    /** Splits in two at every byte, at all bytes at once, and at random ones. */
    private static Stream<int[]> splits(int length) {
        SplittableRandom random = new SplittableRandom(1);
        return Stream.concat(
                Stream.of(IntStream.range(0, length).toArray()),
                IntStream.range(0, length)
                        .boxed()
                        .flatMap(cut -> Stream.of(
                                new int[] {cut}, random.ints(5, 0, length).toArray())));
    }

    @ParameterizedTest
    @MethodSource("answers")
    void usageIsTheSameWhereverTheResponseIsSplit(TokenUsage usage, String text) {
        for (String lineEnd : List.of("\n", "\r\n", "\r")) {
            byte[] response = text.replace('\'', '"').replace("\n", lineEnd).getBytes(UTF_8);
            String type = text.contains("data:") ? EVENTS : "application/json";
            splits(response.length)
                    .forEach(cuts -> assertThat(MeterRun.of(type, false, response, cuts)
                                    .usage()
                                    .tokens())
                            .isEqualTo(usage));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"\n", "\r\n", "\r"})
    void onlyTheEventThatSluiceAskedForIsHidden(String lineEnd) {
        String before =
                "data: {'choices': [], 'prompt_filter_results': []}\n\n: ping\n\ndata: {'choices': [{'delta': {'content': 'é'}}], 'usage': {'total_tokens': 1}}\n\n";
        String extra =
                "data: {'choices': [], 'usage': {'prompt_tokens': 9, 'completion_tokens': 3, 'total_tokens': 12}}\n\n";
        UnaryOperator<String> typed = text -> text.replace('\'', '"').replace("\n", lineEnd);
        byte[] response = typed.apply(before + extra + "data: [DONE]\n").getBytes(UTF_8);

        splits(response.length).forEach(cuts -> {
            MeterRun metered = MeterRun.of(EVENTS, true, response, cuts);
            assertThat(metered.passedOn()).isEqualTo(typed.apply(before + "data: [DONE]\n"));
            assertThat(metered.usage().tokens().total()).isEqualTo(12);
        });
        assertThat(MeterRun.of(EVENTS, false, response).passedOn()).contains(typed.apply(extra));
    }

    @ParameterizedTest
    @ValueSource(strings = {"data: {}\n\n", "data: {}\r\n\r\n", "LONG"})
    void neitherAWholeEventNorALongOneIsHeldBack(String text) {
        byte[] event = text.replace("LONG", "data: \"" + "x".repeat(5_000)).getBytes(UTF_8);
        ByteBuf passedOn = new UsageMeter(EVENTS, true).read(Unpooled.wrappedBuffer(event), false);

        assertThat(ByteBufUtil.getBytes(passedOn)).isEqualTo(event);
        passedOn.release();
    }

    /** The answers come from the test recordings of pydantic-ai, and are not part of this project. Their totals are model-labelled. */
    @Test
    void realAnswersAreChargedExactly() throws IOException {
        String file = System.getenv("LLM_ANSWERS");
        Assumptions.assumeTrue(file != null, "Set LLM_ANSWERS to a gzipped file of recorded answers to run this test");
        List<JsonObject> answers;
        try (InputStream in = new GZIPInputStream(Files.newInputStream(Path.of(file)))) {
            answers = new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .map(JsonObject::new)
                    .filter(answer -> answer.getInteger("status") == 200)
                    .toList();
        }
        SplittableRandom random = new SplittableRandom(1);

        assertThat(answers).hasSizeGreaterThan(300).allSatisfy(answer -> {
            byte[] body = answer.getString("body").getBytes(UTF_8);
            for (int[] cuts : List.of(
                    new int[0],
                    IntStream.range(0, body.length).toArray(),
                    random.ints(20, 0, body.length).toArray())) {
                UsageMeter.Measured usage = MeterRun.of(answer.getString("contentType"), cuts.length == 20, body, cuts)
                        .usage();
                assertThat(usage.reported() ? Long.valueOf(usage.tokens().total()) : null)
                        .isEqualTo(answer.getLong("tokens"));
            }
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'type': 'error', 'error': {'type': 'overloaded_error'}}         | true
            {'type': 'response.failed', 'response': {'error': {'code': 'x'}}} | true
            {'response': {'error': null}, 'delta': {'error': {}}}            | false
            """)
    void anErrorAfterTheStatusIsNoticed(String event, boolean failed) {
        byte[] stream = ("data: " + event.replace('\'', '"') + "\n\n").getBytes(UTF_8);
        assertThat(MeterRun.of("text/event-stream", false, stream).usage().failed())
                .isEqualTo(failed);
    }
}
