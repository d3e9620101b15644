package dev.sluice.rules;

/**
 * The tokens of one call to an LLM. No token is in more than one of the four counts.
 *
 * @param input the input that was neither read from the provider's cache nor written to it
 * @param output what the model generated, including its reasoning
 */
public record TokenUsage(long input, long cached, long cacheWrites, long output) {
    public static final TokenUsage NONE = new TokenUsage(0, 0, 0, 0);

    public long allInput() {
        return input + cached + cacheWrites;
    }

    public long total() {
        return allInput() + output;
    }
}
