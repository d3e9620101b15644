package dev.sluice.store.redis;

/** Redis could not be asked, or did not answer in time. */
final class Away extends RuntimeException {
    Away() {
        this("Redis is away");
    }

    Away(String cause) {
        super(cause, null, false, false);
    }
}
