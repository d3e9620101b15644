package dev.sluice.store.shared;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The nodes that use the shared store, known from their heartbeats, and this node's share of a limit among them.
 *
 * <p>A node is forgotten only after the store has answered several times without it. Otherwise the first node to return
 * after a restart of the store would think itself alone, and take the whole limit in the next outage.
 */
final class Membership {
    private static final int BEATS_TO_FORGET = 5;

    private record Sighting(Member member, long beat) {}

    private final Map<String, Sighting> sightings = new HashMap<>();
    private final Member self;
    private final @Nullable Double fixedShare;
    private long beats;
    private volatile double share = 1;
    private volatile double regionalShare = 1;

    Membership(Member self, @Nullable Double fixedShare) {
        this.fixedShare = fixedShare;
        this.self = self;
    }

    /** Updates the members and the shares from the answer to one heartbeat. */
    synchronized void learn(List<Member> alive) {
        beats++;
        alive.forEach(member -> sightings.put(member.id(), new Sighting(member, beats)));
        sightings.values().removeIf(seen -> seen.member().weight() == 0 || beats - seen.beat() >= BEATS_TO_FORGET);
        share = shareAmong(member -> true);
        regionalShare = shareAmong(member -> member.region().equals(self.region()));
    }

    /** Adds the nodes that were known before a restart. They expire like any other member. */
    synchronized void restore(List<Member> others) {
        if (!others.isEmpty()) {
            learn(Stream.concat(others.stream(), Stream.of(self)).toList());
        }
    }

    synchronized List<Member> others() {
        return sightings.values().stream()
                .map(Sighting::member)
                .filter(member -> !member.id().equals(self.id()))
                .toList();
    }

    private double shareAmong(Predicate<Member> counts) {
        double weights = sightings.values().stream()
                .map(Sighting::member)
                .filter(counts)
                .mapToDouble(Member::weight)
                .sum();
        return self.weight() / Math.max(self.weight(), weights);
    }

    double share(boolean regional) {
        double byWeight = regional ? regionalShare : share;
        return fixedShare == null ? byWeight : fixedShare;
    }

    synchronized int count() {
        return sightings.size();
    }
}
