package dev.sluice.core;

/** A cost, and when it was charged. */
public record Entry(long micros, long cost) {}
