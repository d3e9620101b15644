package dev.sluice.store.redis;

/** Redis could not be asked, or did not answer in time. */
final class StoreUnavailableException extends RuntimeException {
    StoreUnavailableException() {
        this("Redis is away");
    }

    StoreUnavailableException(String cause) {
        super(cause, null, false, false);
    }
}
