package dev.sluice.support.text;

import static java.util.Objects.requireNonNull;

/** A mistake in what a user sent or wrote. The message is for that user. */
public final class BadInputException extends RuntimeException {
    public BadInputException(String cause) {
        super(cause, null, false, false);
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
