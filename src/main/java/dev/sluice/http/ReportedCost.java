package dev.sluice.http;

import dev.sluice.rules.limit.Limit;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpHeaders;
import org.jspecify.annotations.Nullable;

/** The header or trailer in which a backend or a resource tells Sluice what a request cost. */
public final class ReportedCost {
    public static final CharSequence HEADER = HttpHeaders.createOptimized("X-Sluice-Cost");

    private static final ThrottledLog LOG = new ThrottledLog(ReportedCost.class);

    private ReportedCost() {}

    /** Removes the header, which is not for the client, and returns its value. */
    public static @Nullable Long take(MultiMap headers) {
        String text = headers.get(HEADER);
        if (text == null) {
            return null;
        }
        headers.remove(HEADER);
        if (!text.matches("\\d{1,18}")) {
            LOG.warn(() -> "X-Sluice-Cost must be a whole number, so " + Words.quote(text) + " was not charged");
            return null;
        }
        return Math.min(Long.parseLong(text), Limit.MAX_COUNT);
    }
}
