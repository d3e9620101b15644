package dev.sluice.store.algorithm;

/** A cost, and when it was charged. */
public record Entry(long micros, long cost) {}
