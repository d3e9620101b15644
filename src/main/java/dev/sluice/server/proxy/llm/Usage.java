package dev.sluice.server.proxy.llm;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import dev.sluice.rules.TokenUsage;
import dev.sluice.rules.limit.Limit;
import dev.sluice.server.proxy.llm.Shapes.Count;
import java.io.IOException;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;

/** What one answer of an LLM has said about its usage so far. A later figure replaces an earlier one. */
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
            "refusal",
            "response");

    /** The fields of an event that hold a new piece of the answer. Other fields repeat text that has already come. */
    private static final Set<String> PIECES = Set.of("delta", "choices", "candidates");

    /** Where a provider reports a failure that comes after its status of 200. */
    private static final Set<String> ERRORS = Set.of("error", "response.error");

    /** No usage lies deeper than this. */
    private static final int MAX_DEPTH = 5;

    private final boolean streamed;
    private final Map<Count, Long> figures = new EnumMap<>(Count.class);
    private final Map<Count, Long> iterations = new EnumMap<>(Count.class);

    /** The tokens of the text that came after the latest figure for the output. */
    private long generated;

    /** Whether the provider has reported more than the first figures of a stream. */
    private boolean reported;

    private boolean failed;
    private boolean eventHasUsage;
    private boolean eventHasChoice;

    Usage(boolean streamed) {
        this.streamed = streamed;
    }

    /** Takes in the parser's current token. If it is a string, {@code stringBytes} is its whole length. */
    void onToken(JsonParser json, long stringBytes) throws IOException {
        JsonStreamContext place = json.getParsingContext();
        JsonToken token = json.currentToken();
        if (token == JsonToken.VALUE_STRING) {
            onString(place, stringBytes);
        } else if (token.isNumeric()
                && place.getNestingDepth() <= MAX_DEPTH
                && Shapes.mayBeUsage(place.getCurrentName())) {
            onFigure(path(place), (long) Math.max(0, Math.min(json.getDoubleValue(), Limit.MAX_COUNT)));
        } else if (token == JsonToken.START_OBJECT && "error".equals(json.currentName())) {
            failed |= place.getNestingDepth() <= 3 && ERRORS.contains(path(place.getParent()));
        } else if (token == JsonToken.START_OBJECT && place.getNestingDepth() == 3) {
            eventHasChoice |= "choices".equals(place.getParent().getParent().getCurrentName());
        } else if (token == JsonToken.START_ARRAY
                && "iterations".equals(json.currentName())
                && (path(place) + ".").equals(Shapes.ITERATIONS)) {
            iterations.clear();
        }
    }

    /** A path starts at the top, so that the arguments of a tool cannot pass for usage. A list of answers is left out of it. */
    private static String path(JsonStreamContext place) {
        String outer = place.getParent().inRoot() ? "" : path(place.getParent());
        return outer.isEmpty()
                ? (place.inArray() ? "" : place.getCurrentName())
                : outer + (place.inArray() ? "[]" : "." + place.getCurrentName());
    }

    private void onFigure(String path, long tokens) {
        Count count = Shapes.at(path);
        if (count == null) {
            return;
        } else if (path.startsWith(Shapes.ITERATIONS)) {
            iterations.merge(count, tokens, Long::sum);
        } else {
            figures.put(count, tokens);
        }
        generated = count == Count.OUTPUT ? 0 : generated;
        reported |= !path.startsWith(Shapes.EARLY);
        eventHasUsage = true;
    }

    private void onString(JsonStreamContext place, long bytes) {
        String name = place.getCurrentName();
        boolean piece = !streamed;
        if (name != null && TEXTS.contains(name)) {
            for (JsonStreamContext outer = place; !piece && outer != null; outer = outer.getParent()) {
                piece = outer.hasCurrentName() && PIECES.contains(outer.getCurrentName());
            }
            generated += piece ? LlmCall.tokensIn(bytes) : 0;
        }
    }

    /** Ends an event, and returns whether it had usage and no piece of a chat's answer. */
    boolean endEvent() {
        boolean onlyUsage = eventHasUsage && !eventHasChoice;
        eventHasUsage = false;
        eventHasChoice = false;
        return onlyUsage;
    }

    UsageMeter.Measured measured(long estimatedInput, boolean ended) {
        boolean empty = figures.isEmpty() && generated == 0;
        return new UsageMeter.Measured(tokens(estimatedInput, ended), reported, empty, failed);
    }

    /** The reported usage. Unless the answer has {@code ended} with a report, the text that no figure covers is added. */
    private TokenUsage tokens(long estimatedInput, boolean ended) {
        long total = get(Count.TOTAL);
        long output = Math.max(get(Count.OUTPUT), get(Count.BILLED_OUTPUT)) + get(Count.THOUGHTS);
        long input = Math.max(get(Count.INPUT), get(Count.BILLED_INPUT));
        if (!figures.containsKey(Count.INPUT) && input == 0) {
            input = total == 0
                    ? estimatedInput
                    : generated == 0 ? Math.max(0, total - output) : Math.min(total, estimatedInput);
        }
        // A gateway that adds a total to Anthropic's figures has put the cache's tokens into the input too.
        long reads = total > 0 ? 0 : get(Count.CACHE_READS);
        long writes = total > 0 ? 0 : get(Count.CACHE_WRITES);
        long cached = Math.min(input, Math.max(get(Count.CACHED_PART), get(Count.CACHE_READS) - reads));
        long written = Math.min(input - cached, Math.max(get(Count.WRITTEN_PART), get(Count.CACHE_WRITES) - writes));
        long allInput = input + reads + writes + get(Count.TOOL_INPUT);
        // Some providers leave reasoning out of the output, and have it only in the total.
        return new TokenUsage(
                input - cached - written + get(Count.TOOL_INPUT),
                cached + reads,
                written + writes,
                Math.max(output, total - allInput) + (ended && reported ? 0 : generated));
    }

    private long get(Count count) {
        return (iterations.isEmpty() ? figures : iterations).getOrDefault(count, 0L);
    }
}
