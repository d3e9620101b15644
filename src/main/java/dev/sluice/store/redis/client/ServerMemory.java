package dev.sluice.store.redis.client;

import dev.sluice.store.flood.FloodControl;
import dev.sluice.store.shared.StoreHealth;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** How full one primary is: what it last reported, plus an estimate of what this node has added since. */
public final class ServerMemory {
    /** A placeholder for a hash slot that has no primary yet. */
    public static final ServerMemory UNKNOWN = new ServerMemory(() -> {});

    private static final String NO_EVICTION = "noeviction";
    private static final Pattern FIELD =
            Pattern.compile("(?m)^(used_memory|mem_not_counted_for_evict|maxmemory|maxmemory_policy):(\\S+)");

    private final AtomicLong addedBytes = new AtomicLong();
    private final Runnable askAgain;
    private volatile long reportedBytes;
    private volatile long maxBytes = Long.MAX_VALUE;

    public ServerMemory(Runnable askAgain) {
        this.askAgain = askAgain;
    }

    /** Takes in the answer to {@code INFO memory} of the server at this address, and passes it on to the health. */
    public void report(String info, StoreHealth health, String address) {
        Map<String, String> fields = FIELD.matcher(info)
                .results()
                .collect(Collectors.toMap(field -> field.group(1), field -> field.group(2)));
        ToLongFunction<String> number = name -> Long.parseLong(fields.getOrDefault(name, "0"));
        String policy = fields.getOrDefault("maxmemory_policy", NO_EVICTION);
        boolean evicts = !policy.equals(NO_EVICTION);
        // Treat a Redis that evicts as unlimited. It is often a cache, which is always full but can always make room.
        long max = evicts ? 0 : number.applyAsLong("maxmemory");
        addedBytes.set(0);
        reportedBytes = number.applyAsLong("used_memory") - number.applyAsLong("mem_not_counted_for_evict");
        maxBytes = max == 0 ? Long.MAX_VALUE : max;
        String warning = "has maxmemory-policy " + policy + ", so it may drop live counters. Set it to noeviction";
        health.memory(address, max == 0 ? 0 : (double) reportedBytes / max, policy, evicts ? warning : null);
    }

    public boolean isShort() {
        return FloodControl.isShort(usedBytes(), maxBytes);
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
