package dev.sluice.store.memory;

/** What a counter can hold: a state, an open log, a commit under way, or the mark of its retirement. */
public interface Content {
    /** The end of a counter's life. */
    enum Retired implements Content {
        RETIRED
    }
}
