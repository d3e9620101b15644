package dev.sluice.rules.file.yaml;

import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.text.BadInputException;

/**
 * Estimates the heap that a rules file needs, and stops its reading before that is too much. The estimate is for the
 * worst moment: the file is being read again, while its previous version is in force and is being shown.
 */
public final class HeapBudget {
    private final long maxBytes;
    private long bytes;
    private long peakBytes;

    public HeapBudget(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** What the characters of a string take. */
    public static long textBytes(String text) {
        return (CaseFolding.isAscii(text) ? 1L : 2L) * text.length();
    }

    /** Throws {@link BadInputException} past the limit. */
    void take(long more) {
        bytes += more;
        peakBytes = Math.max(peakBytes, bytes);
        if (bytes > maxBytes) {
            throw new BadInputException(tooLarge());
        }
    }

    void giveBack(long fewer) {
        bytes -= fewer;
    }

    long bytes() {
        return bytes;
    }

    public long peakBytes() {
        return peakBytes;
    }

    public String tooLarge() {
        return "the rules need more than the " + Math.max(0, maxBytes >> 20)
                + " MB of memory that is free for them; raise -Xmx, or shorten the file";
    }
}
