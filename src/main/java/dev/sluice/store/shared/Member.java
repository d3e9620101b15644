package dev.sluice.store.shared;

/**
 * One node that uses the shared store.
 *
 * @param weight its size beside the others. A node that is leaving announces 0.
 * @param region empty if it has none
 */
public record Member(String id, double weight, String region) {
    /** Reads a {@link #description}. */
    public static Member parse(String id, String description) {
        String[] fields = description.split(" ", 2);
        return new Member(id, Double.parseDouble(fields[0]), fields[1]);
    }

    /** The weight and the region, as they are stored. */
    public String description() {
        return weight + " " + region;
    }
}
