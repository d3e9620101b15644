package dev.sluice.server.proxy.llm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import java.util.List;
import java.util.stream.IntStream;

/** Any response has a usage that can be charged, and the same one whether it comes whole or a byte at a time. */
public final class UsageFuzzer implements Fuzzer {
    @Override
    public List<String> seeds() {
        return List.of(
                "{\"cost\":}",
                Fuzzer.utf8("{\"choices\": [{\"message\": {\"content\": \"Привет 名前 𐐀\"}}], \"Σ\": 1}"),
                "{\"choices\": [{\"message\": {\"content\": \"a\\\"b\"}}], \"usage\": {\"prompt_tokens\": 9, \"completion_tokens\": 12, \"total_tokens\": 21}}",
                """
                event: e\r
                data: {"message": {"usage": {"input_tokens": 2, "cache_read_input_tokens": 3}}}\r
                \r
                data: {"delta": {"text": "hi"}, "usage": {"output_tokens": 4}}

                data: [DONE]

                """);
    }

    @Override
    public void accept(byte[] input) {
        for (String type : List.of("application/json", "text/event-stream")) {
            MeterRun whole = MeterRun.of(type, true, input);
            assertThat(whole.usage().tokens().total()).isNotNegative();
            assertThat(MeterRun.of(
                                    type,
                                    true,
                                    input,
                                    IntStream.range(0, input.length).toArray())
                            .usage())
                    .isEqualTo(whole.usage());
        }
    }
}
