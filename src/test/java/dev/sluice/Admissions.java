package dev.sluice;

import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/** What clients saw admitted. Each admission was decided at some moment between its question and its answer. */
public final class Admissions {
    private record Span(long askedMicros, long answeredMicros) {}

    private final Queue<Span> spans = new ConcurrentLinkedQueue<>();

    public void add(long askedMicros, long answeredMicros) {
        spans.add(new Span(askedMicros, answeredMicros));
    }

    /** The most admissions that certainly fell within one window. */
    public int busiestWindow(long windowMicros) {
        // A window that starts at s holds a whole span if answered - window < s <= asked.
        TreeMap<Long, Integer> changes = new TreeMap<>();
        for (Span span : spans) {
            if (span.answeredMicros() - windowMicros < span.askedMicros()) {
                changes.merge(span.answeredMicros() - windowMicros + 1, 1, Integer::sum);
                changes.merge(span.askedMicros() + 1, -1, Integer::sum);
            }
        }
        int most = 0;
        int inside = 0;
        for (int change : changes.values()) {
            inside += change;
            most = Math.max(most, inside);
        }
        return most;
    }

    /** How many were answered in this stretch, counted from the first admission. */
    public long between(long fromMicros, long toMicros) {
        long first = spans.stream().mapToLong(Span::answeredMicros).min().orElse(0);
        return spans.stream()
                .map(span -> span.answeredMicros() - first)
                .filter(at -> at >= fromMicros && at < toMicros)
                .count();
    }

    public int count() {
        return spans.size();
    }
}
