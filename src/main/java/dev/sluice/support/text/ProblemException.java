package dev.sluice.support.text;

import static java.util.Objects.requireNonNull;

/** Ends a request with an answer that has been chosen already. */
public final class ProblemException extends RuntimeException {
    public final int status;

    public ProblemException(int status, String cause) {
        super(cause, null, false, false);
        this.status = status;
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
