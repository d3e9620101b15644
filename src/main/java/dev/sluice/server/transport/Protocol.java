package dev.sluice.server.transport;

/** What a {@link ConnectionBounds} asks of the protocol that a connection speaks. */
interface Protocol {
    /** Ends whatever is overdue, and returns the time at which to look again. */
    long enforceDeadlines(long nowNanos);

    /** The connection can take more output again. */
    default void onWritable() {}
}
