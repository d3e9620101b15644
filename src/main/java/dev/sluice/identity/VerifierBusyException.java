package dev.sluice.identity;

/** Too many tokens are waiting to be verified. */
public final class VerifierBusyException extends RuntimeException {
    public static final String CAUSE = "Too many tokens are waiting to be verified";

    VerifierBusyException() {
        super(CAUSE, null, false, false);
    }
}
