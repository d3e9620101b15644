package dev.sluice.http;

import dev.sluice.rules.limit.Limit;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import org.jspecify.annotations.Nullable;

/** The header or trailer in which a backend or a resource tells Sluice what a request cost. */
public final class ReportedCost {
    public static final String HEADER = "X-Sluice-Cost";

    private static final ThrottledLog LOG = new ThrottledLog(ReportedCost.class);

    private ReportedCost() {}

    /** The cost in the header's value, or null if there is none. The header itself is not for the client. */
    public static @Nullable Long parse(@Nullable String text) {
        if (text == null) {
            return null;
        } else if (!text.matches("\\d{1,18}")) {
            LOG.warn(() -> "X-Sluice-Cost must be a whole number, so " + Words.quote(text) + " was not charged");
            return null;
        }
        return Math.min(Long.parseLong(text), Limit.MAX_COUNT);
    }
}
