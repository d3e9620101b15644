package dev.sluice.core;

/** Names one counter: its family's id, and its key there. */
public record CounterId(String family, String key) {
    public CounterId(Family family, String key) {
        this(family.id(), key);
    }
}
