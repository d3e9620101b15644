package dev.sluice.engine.stats;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.Claim;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Remembers, for recently used counters, the attributes that chose their limits, such as a tier. A look-up can then show
 * the limit that a client really has. The table has a fixed size, and a counter replaces the one in its place.
 */
public final class RecentAttributes {
    private static final int SIZE = 1 << 14;
    private static final int MAX_CHARS = 256;

    private record Seen(Charge charge, Map<String, String> attributes) {}

    /** Threads that race here do no harm. */
    private final @Nullable Seen[] table = new Seen[SIZE];

    void note(Claim claim) {
        if (claim.rule().selectors().isEmpty()) {
            return;
        }
        Charge charge = claim.charge();
        int place = place(charge.spec(), charge.key());
        Seen seen = table[place];
        if (seen == null
                || !seen.charge().key().equals(charge.key())
                || !seen.charge().hasRuleOf(charge)) {
            table[place] = new Seen(charge, attributesOf(claim));
        }
    }

    private static Map<String, String> attributesOf(Claim claim) {
        Map<String, String> attributes = new HashMap<>();
        for (String name : claim.rule().selectors()) {
            String path = name.equals(Request.PATH) ? claim.request().path() : null;
            String value = path != null
                    ? Paths.escape(path)
                    : requireNonNullElse(claim.request().get(name), "");
            if (value.length() <= MAX_CHARS && !claim.rule().per().isSecret(name)) {
                attributes.put(name, value);
            }
        }
        return Map.copyOf(attributes);
    }

    /** A value is empty if the request lacked that attribute. The map is empty if nothing is remembered. */
    public Map<String, String> of(CounterSpec spec, CounterKey key) {
        Seen seen = table[place(spec, key)];
        return seen != null && seen.charge().counter().equals(new CounterId(spec.id(), key))
                ? seen.attributes()
                : Map.of();
    }

    private static int place(CounterSpec spec, CounterKey key) {
        return (key.hashCode() ^ spec.id().hashCode()) & (SIZE - 1);
    }
}
