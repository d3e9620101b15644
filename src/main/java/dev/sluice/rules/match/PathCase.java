package dev.sluice.rules.match;

/** How a condition treats the letter case of a path, which some servers ignore and others do not. */
public enum PathCase {
    /** For what brings a request under a rule. */
    IGNORED,
    /** For what takes a request out of a rule. */
    EXACT,
    /** For overrides and tiers, which may do either. The request is judged both ways, and must fit both. */
    AS_READ
}
