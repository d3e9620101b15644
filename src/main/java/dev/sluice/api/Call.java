package dev.sluice.api;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.limit.Limit;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What is to be decided: the attributes that rules match and count by, and a cost. A call is immutable. */
public final class Call {
    private static final Call ANONYMOUS = new Call(null, null, Map.of(), null, false);

    final @Nullable String client;
    final @Nullable String ip;
    final Map<String, String> attributes;
    final @Nullable Long cost;
    final boolean estimated;

    private Call(
            @Nullable String client,
            @Nullable String ip,
            Map<String, String> attributes,
            @Nullable Long cost,
            boolean estimated) {
        this.client = client;
        this.ip = ip;
        this.attributes = attributes;
        this.cost = cost;
        this.estimated = estimated;
    }

    /** A call by this client, with a cost of 1. */
    public static Call by(String client) {
        return new Call(requireNonNull(client, "client"), null, Map.of(), null, false);
    }

    /** A call without a client's name. A rule that counts per client counts it by its {@code ip}. */
    public static Call anonymous() {
        return ANONYMOUS;
    }

    /** The call with one more attribute, such as {@code api}, {@code tier}, {@code path} or {@code ip}. */
    public Call with(String attribute, String value) {
        requireNonNull(value, "value");
        boolean isClient = attribute.equals("client");
        boolean isIp = attribute.equals("ip");
        return new Call(
                isClient ? value : client,
                isIp ? value : ip,
                isClient || isIp ? attributes : plus(attribute, value),
                cost,
                estimated);
    }

    private Map<String, String> plus(String attribute, String value) {
        Map<String, String> more = new HashMap<>(attributes);
        more.put(attribute, value);
        return more;
    }

    /** The call with another cost, from 0 to a billion. A rule with {@code cost: reported} takes it as an estimate. */
    public Call costing(long amount) {
        return new Call(client, ip, attributes, checkedCost(amount), false);
    }

    /**
     * The call with a cost that you will correct through {@link Permit#reportCost}. A server keeps such a charge open until
     * you close the permit. To an embedded limiter, which can correct any charge, this is the same as {@link #costing}.
     */
    public Call estimating(long amount) {
        return new Call(client, ip, attributes, checkedCost(amount), true);
    }

    static long checkedCost(long amount) {
        if (amount < 0 || amount > Limit.MAX_COUNT) {
            throw new IllegalArgumentException("A cost must be from 0 to " + Limit.MAX_COUNT);
        }
        return amount;
    }
}
