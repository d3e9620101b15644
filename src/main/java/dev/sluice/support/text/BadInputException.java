package dev.sluice.support.text;

import static java.util.Objects.requireNonNull;

/** A mistake in what a user sent or wrote. The message is for that user. */
public final class BadInputException extends IllegalArgumentException {
    public BadInputException(String cause) {
        super(cause);
    }

    /** Peers can cause this at will, and the message says all that there is to know, so it takes no stack trace. */
    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
