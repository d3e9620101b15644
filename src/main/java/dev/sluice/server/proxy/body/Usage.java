package dev.sluice.server.proxy.body;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import dev.sluice.rules.limit.Limit;
import java.io.IOException;
import java.util.Set;

/** The token usage that one LLM response has reported so far. A later figure replaces an earlier one. */
final class Usage {
    /** The JSON fields that hold generated text. */
    private static final Set<String> TEXTS = Set.of(
            "content",
            "text",
            "delta",
            "arguments",
            "partial_json",
            "thinking",
            "reasoning",
            "reasoning_content",
            "refusal");

    private long input = -1;
    private long cacheWrites;
    private long cacheReads;
    private long output;
    private long total = -1;
    private long generated;

    /** Whether the final usage has arrived. Anthropic reports input at the start of a stream, and output at its end. */
    private boolean complete;

    /**
     * Records a usage figure, but only from where providers put it, because tool arguments can have a {@code usage}
     * too.
     */
    void onNumber(JsonParser json) throws IOException {
        JsonStreamContext field = json.getParsingContext();
        int depth = field.getNestingDepth();
        if (depth < 2
                || depth > 3
                || !field.inObject()
                || !"usage".equals(field.getParent().getCurrentName())) {
            return;
        }
        String holder = depth == 2 ? "" : field.getParent().getParent().getCurrentName();
        if (depth == 3 && !"message".equals(holder) && !"response".equals(holder)) {
            return;
        }
        long count = (long) Math.max(0, Math.min(json.getDoubleValue(), Limit.MAX_COUNT));
        switch (field.getCurrentName()) {
            case "prompt_tokens", "input_tokens" -> input = count;
            case "cache_creation_input_tokens" -> cacheWrites = count;
            case "cache_read_input_tokens" -> cacheReads = count;
            case "completion_tokens", "output_tokens" -> output = count;
            case "total_tokens" -> total = count;
            default -> {
                return;
            }
        }
        complete |= !"message".equals(holder);
    }

    /** Counts generated text. In a stream only the deltas count, because it repeats each text in full at the end. */
    void onString(JsonStreamContext field, long bytes, boolean streamed) {
        String name = field.getCurrentName();
        boolean piece = !streamed;
        for (JsonStreamContext outer = field; !piece && outer != null; outer = outer.getParent()) {
            piece = "delta".equals(outer.getCurrentName()) || "choices".equals(outer.getCurrentName());
        }
        if (piece && name != null && TEXTS.contains(name)) {
            generated += RequestBody.tokensIn(bytes);
        }
    }

    boolean isEmpty() {
        return !complete && input < 0 && generated == 0;
    }

    /**
     * Returns the total tokens. OpenAI's figures include cached and reasoning tokens. Anthropic gives no total, and
     * reports cached tokens separately.
     */
    long total(long estimatedInput) {
        long read = input < 0 ? estimatedInput : input + cacheWrites + cacheReads;
        return Math.min(
                Limit.MAX_COUNT,
                complete && total >= 0 ? total : read + (complete ? output : Math.max(output, generated)));
    }
}
