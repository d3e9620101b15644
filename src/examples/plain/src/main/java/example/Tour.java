package example;

import dev.sluice.api.Call;
import dev.sluice.api.Permit;
import dev.sluice.api.RateLimiter;
import dev.sluice.api.TestClock;
import java.time.Duration;
import java.time.Instant;

/** Shows the embedded limiter. */
public final class Tour {
    private Tour() {}

    public static void main(String[] args) {
        first();
        permits();
        clock();
    }

    private static void first() {
        try (RateLimiter limiter = RateLimiter.of("3/10s")) {
            for (int i = 0; i < 4; i++) {
                System.out.println(limiter.tryAcquire("ana").granted()); // The fourth is false.
            }
        }
    }

    private static void permits() {
        String rules = """
                rules:
                  - {name: streams, match: {api: chat}, algorithm: in-flight, limits: 5}
                  - {name: tokens, match: {api: chat}, cost: reported, limits: 40000/minute}
                """;
        try (RateLimiter limiter = RateLimiter.embedded().rules(rules).build()) {
            Call chat = Call.by("ana").with("api", "chat");
            try (Permit permit = limiter.tryAcquire(chat)) {
                if (permit.granted()) {
                    permit.reportCost(50_000); // The work goes here, and this is what it used.
                }
            }
            System.out.println(limiter.tryAcquire(chat).refusedBy().orElseThrow()); // This prints "tokens".
        }
    }

    private static void clock() {
        TestClock clock = new TestClock(Instant.parse("2027-01-01T00:00:00Z"));
        try (RateLimiter limiter =
                RateLimiter.embedded().limits("1/hour").clock(clock).build()) {
            limiter.tryAcquire("ana");
            clock.advance(Duration.ofMinutes(45));
            System.out.println(limiter.tryAcquire("ana").retryAfter().orElseThrow()); // This prints "PT15M".
        }
    }
}
