package dev.sluice.bench;

import dev.sluice.api.Call;
import dev.sluice.api.RateLimiter;
import java.util.function.BiPredicate;

/** Sluice through its public interface alone, so that this class can also be loaded with another build. */
public final class SluiceLibrary implements BiPredicate<String, String> {
    private final RateLimiter limiter;

    public SluiceLibrary(String rules) {
        limiter = RateLimiter.embedded()
                .rules(rules)
                .maxMemoryBytes(Long.MAX_VALUE)
                .build();
    }

    /** The address may be null. */
    @Override
    public boolean test(String client, String ip) {
        return ip == null
                ? limiter.tryAcquire(client).granted()
                : limiter.tryAcquire(Call.by(client).with("ip", ip)).granted();
    }
}
