package example;

import dev.sluice.api.Call;
import dev.sluice.api.Permit;
import dev.sluice.api.RateLimiter;
import java.time.Duration;

/** Limits and paces from code, which needs nothing but sluice-core.jar. */
public final class Alone {
    private Alone() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (RateLimiter limiter = RateLimiter.of("10/s burst 1")) {
            for (int i = 0; i < 5; i++) {
                Permit permit = limiter.acquire(Call.by("partner"), Duration.ofSeconds(10));
                System.out.println(permit.granted()); // This prints "true" every 100 ms.
            }
        }
        try (RateLimiter limiter = RateLimiter.of("1/hour")) {
            limiter.tryAcquire("ana");
            Permit refused = limiter.tryAcquire("ana");
            System.out.println(refused.status() + " " + refused.message() + " "
                    + refused.headers().get("RateLimit-Policy"));
        }
    }
}
