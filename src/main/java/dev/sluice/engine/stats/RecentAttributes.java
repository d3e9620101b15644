package dev.sluice.engine.stats;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the attributes, such as a tier, that selected the limits of recently used counters. A look-up can then show
 * a client's actual limit. The table is a fixed-size cache in which a colliding counter replaces the older entry.
 */
public final class RecentAttributes {
    private static final int SIZE = 1 << 14;
    private static final int MAX_CHARS = 256;

    /** A cache entry. It keeps neither the plan nor the request, because both can be large. */
    private record Seen(
            CounterId counter, List<Limit> limits, QuotaCalendar calendar, Map<String, String> attributes) {}

    /** Needs no lock, because entries are immutable and a lost write is only a cache miss. */
    private final @Nullable Seen[] table = new Seen[SIZE];

    void note(Charge charge) {
        if (charge.rule().selectors().isEmpty()) {
            return;
        }

        int place = place(charge.spec(), charge.key());
        Seen seen = table[place];
        if (seen == null
                || !seen.counter().equals(charge.counter())
                || !seen.limits().equals(charge.limits())
                || !seen.calendar().equals(charge.calendar())) {
            table[place] = new Seen(charge.counter(), charge.limits(), charge.calendar(), attributesOf(charge));
        }
    }

    private static Map<String, String> attributesOf(Charge charge) {
        Map<String, String> attributes = new HashMap<>();
        for (String name : charge.rule().selectors()) {
            String path = name.equals(Request.PATH) ? charge.request().path() : null;
            String value = path != null
                    ? Paths.escape(path)
                    : requireNonNullElse(charge.request().get(name), "");
            if (value.length() <= MAX_CHARS && !charge.rule().per().isSecret(name)) {
                attributes.put(name, value);
            }
        }
        return Map.copyOf(attributes);
    }

    /**
     * Returns the counter's attributes, or an empty map if none are remembered. An attribute that the request lacked
     * has an empty value.
     */
    public Map<String, String> of(CounterSpec spec, CounterKey key) {
        Seen seen = table[place(spec, key)];
        return seen != null && seen.counter().equals(new CounterId(spec.id(), key)) ? seen.attributes() : Map.of();
    }

    private static int place(CounterSpec spec, CounterKey key) {
        return (key.hashCode() ^ spec.id().hashCode()) & (SIZE - 1);
    }
}
