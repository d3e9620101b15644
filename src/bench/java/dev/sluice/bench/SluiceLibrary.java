package dev.sluice.bench;

import dev.sluice.api.RateLimiter;
import java.util.function.Predicate;

/** Sluice through its public interface alone, so that this class can also be loaded with another build. */
public final class SluiceLibrary implements Predicate<String> {
    private final RateLimiter limiter;

    public SluiceLibrary(String limit) {
        limiter = RateLimiter.embedded()
                .limits(limit)
                .maxMemoryBytes(Long.MAX_VALUE)
                .build();
    }

    @Override
    public boolean test(String client) {
        return limiter.tryAcquire(client).granted();
    }
}
