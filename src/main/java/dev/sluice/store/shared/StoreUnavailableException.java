package dev.sluice.store.shared;

/** Redis could not be asked, or did not answer in time. */
public final class StoreUnavailableException extends RuntimeException {
    public StoreUnavailableException() {
        this("Redis is away");
    }

    public StoreUnavailableException(String cause) {
        super(cause, null, false, false);
    }
}
