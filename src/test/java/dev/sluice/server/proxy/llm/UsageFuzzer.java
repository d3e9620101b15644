package dev.sluice.server.proxy.llm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.rules.Metering;
import dev.sluice.rules.TokenUsage;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Any response has a usage that can be charged, and the same one whether it comes whole or a byte at a time. Its price is what exact
 * arithmetic gives. Nothing that a model generates changes the usage that its provider reports.
 */
public final class UsageFuzzer implements Fuzzer {
    private static final String JSON = "application/json";
    private static final String EVENTS = "text/event-stream";
    private static final ObjectMapper MAPPER = JsonMapper.builder()
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    /** Each provider's way to report 7 tokens of input and 5 of output. */
    private static final List<String> REPORTS = List.of(
            "\"usage\": {\"prompt_tokens\": 7, \"completion_tokens\": 5, \"total_tokens\": 12}",
            "\"x_groq\": {\"usage\": {\"prompt_tokens\": 7, \"completion_tokens\": 5}}",
            "\"response\": {\"usage\": {\"input_tokens\": 7, \"output_tokens\": 5}}",
            "\"usage\": {\"iterations\": [{\"input_tokens\": 3, \"output_tokens\": 5}, {\"input_tokens\": 4}]}",
            "\"usageMetadata\": {\"promptTokenCount\": 7, \"candidatesTokenCount\": 3, \"thoughtsTokenCount\": 2}",
            "\"prompt_eval_count\": 7, \"eval_count\": 5",
            "\"meta\": {\"billed_units\": {\"input_tokens\": 1}, \"tokens\": {\"input_tokens\": 7, \"output_tokens\": 5}}");

    private final Metering priced = RuleSetReader.parse("""
            prices: [{input: 0.000003, cached: 0.7, cache-write: 11, output: 2000}]
            rules: [{name: r, cost: price, algorithm: fixed-window, limits: $1/day}]
            """).rule("r").metering();

    /** Each input is read several times, and twice of those a byte at a time. */
    @Override
    public long nanosPerByte() {
        return 2_000;
    }

    @Override
    public List<String> seeds() {
        Stream<String> reports =
                REPORTS.stream().flatMap(report -> Stream.of("{" + report + "}", "data: {" + report + "}\n\n"));
        return Stream.concat(
                        reports,
                        Stream.of(
                                "{\"cost\":}",
                                "[{\"candidates\": [{\"text\": \"a\"}]},\n{\"usageMetadata\": {\"totalTokenCount\": 1e99, \"cachedContentTokenCount\": -1}}]",
                                "{\"response\": \"a\"}\n{\"error\": {}, \"eval_count\": 2}\n",
                                "{\"usage\": {\"input_tokens\": 9, \"cache_creation_input_tokens\": 3, \"input_tokens_details\": {\"cached_tokens\": 4}}}",
                                Fuzzer.utf8(
                                        "{\"choices\": [{\"message\": {\"content\": \"Привет 名前 𐐀\"}}], \"Σ\": 1}"),
                                "{\"choices\": [{\"message\": {\"content\": \"a\\\"b\"}}], \"usage\": {\"prompt_tokens\": 9, \"completion_tokens\": 12, \"total_tokens\": 21}}",
                                """
                event: e\r
                data: {"message": {"usage": {"input_tokens": 2, "cache_read_input_tokens": 3}}}\r
                \r
                data: {"delta": {"text": "hi"}, "usage": {"output_tokens": 4}}

                data: [DONE]

                """))
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, UTF_8);
        for (String type : List.of(JSON, EVENTS)) {
            MeterRun whole = MeterRun.of(type, true, input);
            MeterRun split = MeterRun.of(
                    type, true, input, IntStream.range(0, input.length).toArray());
            assertThat(split.usage()).isEqualTo(whole.usage());
            // A longer event is not held back, so it is hidden only if it comes in one piece.
            if (input.length <= 4_096) {
                assertThat(split.passedOn()).isEqualTo(whole.passedOn());
            }
            assertThat(MeterRun.of(type, false, input)).isEqualTo(new MeterRun(whole.usage(), text));
            hasItsExactPrice(whole.usage().tokens());
        }
        if (input.length <= 500) {
            cannotPassForUsage(text, REPORTS.get(input.length % REPORTS.size()));
        }
    }

    private void hasItsExactPrice(TokenUsage usage) {
        assertThat(LongStream.of(usage.input(), usage.cached(), usage.cacheWrites(), usage.output())
                        .min()
                        .orElseThrow())
                .isNotNegative();
        BigDecimal millionths = weigh(usage.input(), "0.000003")
                .add(weigh(usage.cached(), "0.7"))
                .add(weigh(usage.cacheWrites(), "11"))
                .add(weigh(usage.output(), "2000"));
        long exact = millionths.setScale(0, RoundingMode.CEILING).longValueExact();
        assertThat(priced.costOf(usage, Request.EMPTY)).isEqualTo(Math.min(exact, Limit.MAX_COUNT));
    }

    private static BigDecimal weigh(long tokens, String price) {
        return new BigDecimal(price).multiply(BigDecimal.valueOf(Math.min(tokens, Limit.MAX_COUNT)));
    }

    /** The text becomes what the model wrote, and also the arguments of a tool if it is JSON. */
    private static void cannotPassForUsage(String text, String report) {
        ObjectNode generated = MAPPER.createObjectNode().put("text", text);
        try {
            generated.set("input", MAPPER.readTree(text));
        } catch (JsonProcessingException notJson) {
            generated.putNull("input");
        }
        String answer = "{" + report + ", \"content\": [" + generated + "]}";
        Map.of(JSON, answer, EVENTS, "data: " + answer + "\n\n")
                .forEach((type, response) -> assertThat(MeterRun.of(type, false, response.getBytes(UTF_8))
                                .usage()
                                .tokens())
                        .isEqualTo(new TokenUsage(7, 0, 0, 5)));
    }
}
