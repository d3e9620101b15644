package dev.sluice.rules.identity;

import static java.util.Objects.requireNonNull;

/** A token cannot be judged just now. That is a fault of Sluice or of the issuer, and not of the client. */
public final class CannotVerifyException extends RuntimeException {
    CannotVerifyException(String cause) {
        super(cause, null, false, false);
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
