package dev.sluice.server.transport;

/** Why Sluice ended a connection or a stream while its peer was still there. */
public enum CutOff {
    MALFORMED(400),
    TOO_SLOW(408),
    /** The connections had reached one of their caps. */
    NO_ROOM(503),
    SHUTDOWN(503),
    /** The backend, or Sluice itself, failed. */
    FAILED(502);

    /** The status to log for a request that had no response yet. */
    public final int status;

    CutOff(int status) {
        this.status = status;
    }
}
