package dev.sluice.rules.limit;

/**
 * One period of a fixed window.
 *
 * @param ordinal grows from each period to the next, and is the same for one month, week or day in every calendar
 */
public record Period(long startMicros, long endMicros, long ordinal) {}
