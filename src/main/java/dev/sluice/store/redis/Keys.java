package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.shared.Namespace;

/**
 * Names Redis keys: {@code sluice:1:{identity}:rule}, where 1 is the version of the format and the other two parts are
 * hashes. The braces put all the counters of one identity in one Cluster slot. A {@link Namespace} changes the prefix.
 */
final class Keys {
    private static final int RULE_CHARS = 12;
    private static final Plan.Part<String> RULE_HASH = new Plan.Part<>(plan -> hash(plan.spec()));

    private final String prefix;

    Keys(Namespace namespace) {
        this.prefix = namespace.prefix();
    }

    /** Returns the key of a named value, as opposed to a counter. */
    String named(String name) {
        return prefix + name;
    }

    String nodes() {
        return named("nodes");
    }

    String of(Charge charge) {
        return of(charge.key(), RULE_HASH.of(charge.plan()));
    }

    String of(CounterSpec spec, CounterKey key) {
        return of(key, hash(spec));
    }

    private String of(CounterKey key, String ruleHash) {
        return prefix + "{" + key + "}:" + ruleHash;
    }

    /** The key that marks one of a counter's holds as open, or one of its write-backs as done. */
    static String marker(String counter, long id) {
        return counter + ":" + Long.toHexString(id);
    }

    /** A pattern for SCAN that finds every counter of the rule. */
    String allOf(CounterSpec spec) {
        return prefix + "{*}:" + hash(spec);
    }

    private static String hash(CounterSpec spec) {
        return CounterKey.of(spec.id()).toString().substring(0, RULE_CHARS);
    }
}
