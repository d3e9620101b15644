package dev.sluice.server.proxy.body;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import dev.sluice.rules.limit.Limit;
import java.io.IOException;
import java.util.Set;

/** What one response of an LLM has said about its tokens so far. A later figure replaces an earlier one. */
final class Usage {
    /** The names under which generated text stands. */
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

    /** Anthropic reports the input when its stream starts, and the output only at its end. */
    private boolean complete;

    /** A tool's arguments can have a {@code usage} too, so only the providers' own places count. */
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

    /** A stream repeats whole texts once they are done, so there only the pieces count. */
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

    /** OpenAI's figures include cached and reasoning tokens. Anthropic has no total, and counts cached tokens apart. */
    long total(long estimatedInput) {
        long read = input < 0 ? estimatedInput : input + cacheWrites + cacheReads;
        return Math.min(
                Limit.MAX_COUNT,
                complete && total >= 0 ? total : read + (complete ? output : Math.max(output, generated)));
    }
}
