package dev.sluice.api;

/** What a remote limiter does with a call when its server does not answer in time. */
public enum WhenUnreachable {
    /** Grants the call, so that your program keeps working without limits. */
    ALLOW,
    /** Does not grant the call, so that no limit is ever exceeded. */
    DENY,
    /** Throws {@link java.io.UncheckedIOException}. */
    THROW
}
