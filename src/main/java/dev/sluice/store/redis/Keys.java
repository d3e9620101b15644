package dev.sluice.store.redis;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.support.io.Hashes;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Names Redis keys: {@code sluice:1:{identity}:rule}, where 1 is the version of the format and the other two parts are
 * hashes. The braces put all the counters of one identity in one Cluster slot.
 */
public final class Keys {
    static final String PREFIX = "sluice:1:";
    static final String NODES = PREFIX + "nodes";

    private static final int RULE_BYTES = 9;

    private final Map<String, String> ruleHashes = new ConcurrentHashMap<>();

    String of(CounterSpec spec, CounterKey key) {
        return PREFIX + "{" + key + "}:" + hashOf(spec);
    }

    /** A pattern for SCAN that finds every counter of the rule. */
    String allOf(CounterSpec spec) {
        return PREFIX + "{*}:" + hashOf(spec);
    }

    /** Drops the hashes of rules that may be gone. */
    void forget() {
        ruleHashes.clear();
    }

    private String hashOf(CounterSpec spec) {
        String known = ruleHashes.get(spec.id());
        return known != null ? known : ruleHashes.computeIfAbsent(spec.id(), Keys::hash);
    }

    private static String hash(String id) {
        return Base64.getUrlEncoder().encodeToString(Arrays.copyOf(Hashes.sha256OfChars(id), RULE_BYTES));
    }
}
