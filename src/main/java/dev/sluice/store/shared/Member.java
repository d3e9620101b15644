package dev.sluice.store.shared;

/**
 * One node that uses the shared store.
 *
 * @param weight its size beside the others. A node that is leaving announces 0.
 * @param region empty if it has none
 */
public record Member(String id, double weight, String region) {}
