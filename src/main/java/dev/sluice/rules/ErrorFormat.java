package dev.sluice.rules;

/** The shape of the JSON in Sluice's own answers, which the rules file chooses with {@code errors}. */
public enum ErrorFormat {
    PLAIN,
    /** The shape that the SDKs of OpenAI and Anthropic read. */
    OPENAI
}
