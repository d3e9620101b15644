package example;

import dev.sluice.api.Call;
import dev.sluice.api.Permit;
import dev.sluice.api.RateLimiter;
import dev.sluice.api.WhenUnreachable;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;

/** Calls a partner's API at the pace that a Sluice server sets. The arguments are both URLs and a number of calls. */
public final class Pacer {
    private Pacer() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        URI sluice = URI.create(args[0]);
        URI partner = URI.create(args[1]);
        int calls = Integer.parseInt(args[2]);
        try (RateLimiter limiter = RateLimiter.remote(sluice, WhenUnreachable.THROW)
                .timeout(Duration.ofSeconds(5))
                .build()) {
            for (int i = 0; i < calls; i++) {
                Permit permit = limiter.acquire(Call.anonymous().with("api", "partner"), Duration.ofMinutes(1));
                if (permit.granted()) {
                    partner.toURL().openStream().close();
                }
            }
        }
    }
}
