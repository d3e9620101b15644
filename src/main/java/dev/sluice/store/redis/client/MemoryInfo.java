package dev.sluice.store.redis.client;

import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What a server's answer to {@code INFO memory} says.
 *
 * @param maxBytes is 0 if the server has no limit
 * @param policy what the server does at that limit
 */
record MemoryInfo(long usedBytes, long maxBytes, String policy) {
    private static final String NO_EVICTION = "noeviction";
    private static final Pattern FIELD =
            Pattern.compile("(?m)^(used_memory|mem_not_counted_for_evict|maxmemory|maxmemory_policy):(\\S+)");

    static MemoryInfo parse(String info) {
        Map<String, String> fields = FIELD.matcher(info)
                .results()
                .collect(Collectors.toMap(field -> field.group(1), field -> field.group(2)));
        ToLongFunction<String> number = name -> Long.parseLong(fields.getOrDefault(name, "0"));
        return new MemoryInfo(
                number.applyAsLong("used_memory") - number.applyAsLong("mem_not_counted_for_evict"),
                number.applyAsLong("maxmemory"),
                fields.getOrDefault("maxmemory_policy", NO_EVICTION));
    }

    boolean evicts() {
        return !policy.equals(NO_EVICTION);
    }
}
