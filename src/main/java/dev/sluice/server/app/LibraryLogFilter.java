package dev.sluice.server.app;

import io.quarkus.logging.LoggingFilter;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.logging.Filter;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/**
 * Rate-limits the warnings and errors that libraries log, because a peer can trigger them at will with a malformed
 * frame or message. Sluice's own messages are throttled where they are logged.
 */
@LoggingFilter(name = "libraries")
public final class LibraryLogFilter implements Filter {
    private static final int LINES_A_MINUTE = 20;

    private final AtomicLong minute = new AtomicLong();
    private final AtomicInteger lines = new AtomicInteger();

    @Override
    public boolean isLoggable(LogRecord line) {
        if (line.getLevel().intValue() < Level.WARNING.intValue()
                || String.valueOf(line.getLoggerName()).startsWith("dev.sluice")) {
            return true;
        }
        long now = line.getMillis() / 60_000;
        if (minute.getAndSet(now) != now) {
            lines.set(0);
        }
        int count = lines.incrementAndGet();
        if (count == LINES_A_MINUTE + 1) {
            Logger.getLogger("dev.sluice")
                    .warning("Further warnings from libraries are left out for the rest of this minute");
        }
        return count <= LINES_A_MINUTE;
    }
}
