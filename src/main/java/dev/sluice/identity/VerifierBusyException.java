package dev.sluice.identity;

/** Too many tokens are waiting to be verified. */
public final class VerifierBusyException extends RuntimeException {
    VerifierBusyException() {
        super("Too many tokens are waiting to be verified", null, false, false);
    }
}
