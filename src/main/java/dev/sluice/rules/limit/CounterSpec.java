package dev.sluice.rules.limit;

import dev.sluice.support.time.Micros;
import java.util.List;

/**
 * What a store needs to know about one rule's counters.
 *
 * @param id made of the rule's name, {@code per} and algorithm. Counters live on for as long as it stays the same.
 * @param windows every window of the rule, including those of its overrides, shortest first
 * @param shadow whether these counters give way to enforced ones when memory is short
 * @param sliceMicros if it is not 0, a long log records each charge at the end of its slice of time, and so stays small
 * @param movable whether the rule or one of its overrides has {@code resets}, so that a client's calendar can change
 * @param maxHoldMicros the longest time for which a charge that is not a slot can be settled
 */
public record CounterSpec(
        String id,
        Algorithm algorithm,
        List<Long> windows,
        long maxCounters,
        boolean shadow,
        Sharing sharing,
        long sliceMicros,
        boolean movable,
        long maxHoldMicros) {
    /** This bounds the memory of permits that nobody settles, unless the rules have a slot that lasts longer. */
    public static final long USUAL_MAX_HOLD = Micros.HOUR;

    private static final char DERIVED = '\0';
    private static final String HOLDS = "holds";

    public CounterSpec(
            String id, Algorithm algorithm, List<Long> windows, long maxCounters, boolean shadow, Sharing sharing) {
        this(id, algorithm, windows, maxCounters, shadow, sharing, 0, false, USUAL_MAX_HOLD);
    }

    /** The id of a rule's counters. Stored counters depend on its form. */
    public static String id(String rule, String algorithm, List<String> per) {
        return String.join("\n", rule, algorithm, String.join(",", per));
    }

    public CounterSpec withWindows(List<Long> others, boolean canMove) {
        return new CounterSpec(
                id, algorithm, others, maxCounters, shadow, sharing, sliceMicros, canMove, maxHoldMicros);
    }

    public CounterSpec withMaxHold(long micros) {
        return new CounterSpec(id, algorithm, windows, maxCounters, shadow, sharing, sliceMicros, movable, micros);
    }

    /** Whether a counter may matter for longer than it did before an edit. Any new fixed window may end later than the old ones. */
    public boolean outlasts(CounterSpec before) {
        return algorithm == Algorithm.FIXED_WINDOW
                ? !before.windows.containsAll(windows) || (movable && !before.movable)
                : retentionMicros() > before.retentionMicros();
    }

    /** How long a charge can matter. */
    public long retentionMicros() {
        return windows.isEmpty() ? 0 : windows.get(windows.size() - 1);
    }

    /** A further set of counters that a store keeps for the same rule, for a purpose of its own. */
    public CounterSpec derive(String purpose, Algorithm counting, long windowMicros, long slice) {
        return new CounterSpec(
                id + DERIVED + purpose,
                counting,
                List.of(windowMicros),
                maxCounters,
                shadow,
                sharing,
                slice,
                movable,
                maxHoldMicros);
    }

    /** The counters that stand for this rule's open holds. */
    public CounterSpec forHolds() {
        return derive(HOLDS, Algorithm.SLIDING_WINDOW, holdMicros(), 0);
    }

    /** How long a charge can be settled. A window forgets a charge, but a bucket's correction or a reported cost can come at any time. */
    public long holdMicros() {
        return sharing.slots()
                ? retentionMicros()
                : algorithm == Algorithm.TOKEN_BUCKET || sharing.reported()
                        ? maxHoldMicros
                        : Math.min(retentionMicros(), maxHoldMicros);
    }

    public boolean isForHolds() {
        int end = id.indexOf(DERIVED);
        return end >= 0 && id.startsWith(HOLDS, end + 1);
    }

    /** The id of the rule's own spec, from which this one may be derived. */
    public String ruleId() {
        int end = id.indexOf(DERIVED);
        return end < 0 ? id : id.substring(0, end);
    }

    /** What these counters were derived for. It is empty for a rule's own. */
    public String purpose() {
        return id.substring(Math.min(id.length(), ruleId().length() + 1));
    }
}
