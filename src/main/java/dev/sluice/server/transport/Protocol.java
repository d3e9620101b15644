package dev.sluice.server.transport;

/** What a {@link ConnectionBounds} asks of the protocol that a connection speaks. */
interface Protocol {
    /** Aborts whatever has timed out, and returns the time of the next check. */
    long enforceDeadlines(long nowNanos);

    /** The connection can take more output again. */
    default void onWritable() {}
}
