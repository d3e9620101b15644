package dev.sluice.core;

/** Names one counter: its spec's id, and its key there. */
public record CounterId(String spec, String key) {
    public CounterId(CounterSpec spec, String key) {
        this(spec.id(), key);
    }
}
