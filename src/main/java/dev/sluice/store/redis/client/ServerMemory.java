package dev.sluice.store.redis.client;

import java.util.concurrent.atomic.AtomicLong;

/** How full one primary is: what it last reported, plus an estimate of what this node has added since. */
public final class ServerMemory {
    /** A placeholder for a hash slot that has no primary yet. */
    static final ServerMemory UNKNOWN = new ServerMemory(() -> {});

    private final AtomicLong addedBytes = new AtomicLong();
    private final Runnable askAgain;
    private volatile long reportedBytes;
    private volatile long maxBytes = Long.MAX_VALUE;

    ServerMemory(Runnable askAgain) {
        this.askAgain = askAgain;
    }

    /** A {@code max} of 0 means that there is no limit. */
    void report(long used, long max) {
        addedBytes.set(0);
        reportedBytes = used;
        maxBytes = max == 0 ? Long.MAX_VALUE : max;
    }

    /**
     * Adds to the estimate. A flood can fill Redis between two reports, so a new report is requested each time the
     * additions reach another 1% of its memory limit.
     */
    public void add(long bytes) {
        long step = Math.max(1, maxBytes / 100);
        long added = addedBytes.addAndGet(bytes);
        if (added / step != (added - bytes) / step) {
            askAgain.run();
        }
    }

    public long usedBytes() {
        return reportedBytes + addedBytes.get();
    }

    public long maxBytes() {
        return maxBytes;
    }
}
