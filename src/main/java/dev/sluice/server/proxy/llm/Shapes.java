package dev.sluice.server.proxy.llm;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where each provider's API reports its usage. Supporting another one takes one more row. */
final class Shapes {
    /** What a reported figure counts. */
    enum Count {
        INPUT,
        /** The part of the input that was read from the cache. */
        CACHED_PART,
        /** The part of the input that was written to the cache. */
        WRITTEN_PART,
        /** Tokens that were read from the cache, and that the input leaves out. */
        CACHE_READS,
        /** Tokens that were written to the cache, and that the input leaves out. */
        CACHE_WRITES,
        /** The results of tools, which the input leaves out. */
        TOOL_INPUT,
        /** Counts in place of the input, if that is not reported. */
        BILLED_INPUT,
        OUTPUT,
        /** Reasoning that the output leaves out. */
        THOUGHTS,
        BILLED_OUTPUT,
        TOTAL
    }

    /** The figures of this place are only the first of a stream, and more follow. */
    static final String EARLY = "message.usage.";

    /** The figures of this list's items are added up, and replace all others. */
    static final String ITERATIONS = "usage.iterations[].";

    /** A shape's fields may be in any of its places. Both are paths from the top of an answer or an event. */
    private record Shape(List<String> places, Map<String, Count> fields) {}

    private static final List<Shape> ALL = List.of(
            // OpenAI's Chat Completions and Embeddings, with the additions of Groq, DeepSeek and OpenRouter
            new Shape(
                    List.of("usage.", "x_groq.usage."),
                    Map.of(
                            "prompt_tokens", Count.INPUT,
                            "prompt_tokens_details.cached_tokens", Count.CACHED_PART,
                            "prompt_cache_hit_tokens", Count.CACHED_PART,
                            "prompt_tokens_details.cache_write_tokens", Count.WRITTEN_PART,
                            "completion_tokens", Count.OUTPUT,
                            "total_tokens", Count.TOTAL)),
            // OpenAI's Responses
            new Shape(
                    List.of("usage.", "response.usage."),
                    Map.of(
                            "input_tokens", Count.INPUT,
                            "input_tokens_details.cached_tokens", Count.CACHED_PART,
                            "input_tokens_details.cache_write_tokens", Count.WRITTEN_PART,
                            "output_tokens", Count.OUTPUT,
                            "total_tokens", Count.TOTAL)),
            // Anthropic
            new Shape(
                    List.of("usage.", EARLY, ITERATIONS),
                    Map.of(
                            "input_tokens", Count.INPUT,
                            "cache_read_input_tokens", Count.CACHE_READS,
                            "cache_creation_input_tokens", Count.CACHE_WRITES,
                            "output_tokens", Count.OUTPUT)),
            // Gemini
            new Shape(
                    List.of("usageMetadata."),
                    Map.of(
                            "promptTokenCount", Count.INPUT,
                            "cachedContentTokenCount", Count.CACHED_PART,
                            "toolUsePromptTokenCount", Count.TOOL_INPUT,
                            "candidatesTokenCount", Count.OUTPUT,
                            "thoughtsTokenCount", Count.THOUGHTS,
                            "totalTokenCount", Count.TOTAL)),
            // Ollama
            new Shape(List.of(""), Map.of("prompt_eval_count", Count.INPUT, "eval_count", Count.OUTPUT)),
            // Cohere, in both versions of its API
            new Shape(
                    List.of("usage.", "delta.usage.", "meta.", "response.meta."),
                    Map.of(
                            "tokens.input_tokens", Count.INPUT,
                            "cached_tokens", Count.CACHED_PART,
                            "billed_units.input_tokens", Count.BILLED_INPUT,
                            "tokens.output_tokens", Count.OUTPUT,
                            "billed_units.output_tokens", Count.BILLED_OUTPUT)));

    private static final Map<String, Count> BY_PATH = new HashMap<>();

    /** The last name of each path, which rules most numbers out at little cost. */
    private static final Set<String> NAMES = new HashSet<>();

    static {
        ALL.forEach(shape -> shape.fields().forEach((field, count) -> {
            NAMES.add(field.substring(field.lastIndexOf('.') + 1));
            shape.places().forEach(place -> BY_PATH.put(place + field, count));
        }));
    }

    private Shapes() {}

    static boolean mayBeUsage(@Nullable String name) {
        return NAMES.contains(name);
    }

    static @Nullable Count at(String path) {
        return BY_PATH.get(path);
    }
}
