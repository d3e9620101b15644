package dev.sluice.rules.limit;

/** Names one counter: the id of its rule's {@link CounterSpec}, and its key among that rule's counters. */
public record CounterId(String specId, CounterKey key) {}
