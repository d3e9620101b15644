package dev.sluice.server.cli;

import java.io.PrintWriter;
import java.util.Locale;

/** A line on the terminal that counts up during a long run. */
final class Progress {
    private static final int EVERY = 100_000;

    private final PrintWriter terminal;
    private final boolean enabled;
    private String phase = "";
    private long lines;
    private boolean shown;

    Progress(PrintWriter terminal, boolean enabled) {
        this.terminal = terminal;
        this.enabled = enabled;
    }

    void step(String current) {
        lines = current.equals(phase) ? lines + 1 : 1;
        phase = current;
        if (enabled && lines % EVERY == 0) {
            terminal.printf(Locale.ROOT, "\r\033[K%s %,d lines", phase, lines).flush();
            shown = true;
        }
    }

    void end() {
        if (shown) {
            terminal.append("\r\033[K").flush();
        }
    }
}
