package dev.sluice.store.algorithm;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * A long sliding log whose earlier charges get corrected. In an array, each correction would rewrite the running sums
 * of all later entries. Here the entries are stored in short runs in an immutable balanced tree (a treap), so a
 * correction copies only one run and one path.
 */
@SuppressWarnings("ReferenceEquality") // A tree that has not changed is the very same object.
final class Ledger extends SlidingLog {
    private static final int RUN = 32;

    /** The heap size of a node, its run, and the headers of the run's two arrays. */
    private static final int NODE_BYTES = 40 + 24 + 2 * 16;

    /** A run of entries, with the totals of its whole subtree. No child has a higher priority than its parent. */
    private record Node(
            @Nullable Node left, Run run, @Nullable Node right, int size, int nodes, long cost) {
        static Node of(@Nullable Node left, Run run, @Nullable Node right) {
            int nodes = (left == null ? 0 : left.nodes) + 1 + (right == null ? 0 : right.nodes);
            return new Node(
                    left,
                    run,
                    right,
                    sizeOf(left) + run.size() + sizeOf(right),
                    nodes,
                    costOf(left) + run.costBefore(run.size()) + costOf(right));
        }
    }

    /** Entries in time order. {@code sums} has the cost up to and including each of them. */
    @SuppressWarnings("ArrayRecordComponent") // The arrays never change, and runs are never compared.
    private record Run(long[] times, long[] sums, int priority) {
        static Run of(long[] times, long[] sums) {
            return new Run(times, sums, new SplittableRandom(times[0]).nextInt(Integer.MAX_VALUE));
        }

        int size() {
            return times.length;
        }

        long costBefore(int entry) {
            return entry == 0 ? 0 : sums[entry - 1];
        }

        int firstAfter(long micros) {
            int found = Arrays.binarySearch(times, micros);
            return Math.abs(found + 1);
        }

        /** The run with the cost at one time changed. It is null if no entry is left. */
        @Nullable
        Run plus(long micros, long change) {
            int at = firstAfter(micros - 1);
            boolean found = at < size() && times[at] == micros;
            long cost = change + (found ? sums[at] - costBefore(at) : 0);
            int rest = found ? at + 1 : at;
            int size = at + (cost > 0 ? 1 : 0) + size() - rest;
            long[] newTimes = Arrays.copyOf(times, size);
            long[] newSums = Arrays.copyOf(sums, size);
            if (cost > 0) {
                newTimes[at] = micros;
                newSums[at] = costBefore(at) + cost;
            }
            for (int from = size() - 1, to = size - 1; from >= rest; from--, to--) {
                newTimes[to] = times[from];
                newSums[to] = sums[from] + change;
            }
            return size == 0 ? null : new Run(newTimes, newSums, priority);
        }
    }

    private final Node root;

    private Ledger(Node root) {
        super(NONE, 0, root.size() - 1, timeOf(root, root.size() - 1), timeOf(root, 0));
        this.root = root;
    }

    /**
     * Builds a ledger from the log's entries from {@code first} on, of which there must be at least one. Entries with
     * the same time are merged.
     */
    static Ledger of(SlidingLog log, int first) {
        if (log instanceof Ledger ledger) {
            return ledger;
        }
        Node root = null;
        for (int entry = first; entry <= log.last; ) {
            long[] times = new long[RUN];
            long[] sums = new long[RUN];
            long base = log.sumBefore(entry);
            int size = 0;
            for (; entry <= log.last && (size < RUN || log.time(entry) == times[size - 1]); entry++) {
                size += size > 0 && log.time(entry) == times[size - 1] ? 0 : 1;
                times[size - 1] = log.time(entry);
                sums[size - 1] = log.sumBefore(entry + 1) - base;
            }
            root = join(root, Run.of(Arrays.copyOf(times, size), Arrays.copyOf(sums, size)), null);
        }
        return new Ledger(requireNonNull(root));
    }

    /** Subtracts the cost from the oldest entries between two times. Returns {@code this} if there are none. */
    SlidingLog minus(long cost, long fromMicros, long untilMicros) {
        Node rest = root;
        for (int entry = firstAfter(fromMicros - 1); cost > 0 && entry <= last && time(entry) <= untilMicros; entry++) {
            long taken = Math.min(cost, cost(entry));
            rest = plus(rest, time(entry), -taken);
            cost -= taken;
        }
        return rest == root ? this : of(rest);
    }

    private static SlidingLog of(@Nullable Node root) {
        return root == null ? new LogBuilder(0).build() : new Ledger(root);
    }

    @Override
    SlidingLog add(int from, long cost, long nowMicros) {
        return from > last
                ? super.add(from, cost, nowMicros)
                : of(plus(withoutRunsBefore(root, from), nowMicros, cost));
    }

    private static @Nullable Node plus(@Nullable Node node, long micros, long change) {
        if (node == null) {
            return Node.of(null, Run.of(new long[] {micros}, new long[] {change}), null);
        }
        Run run = node.run();
        if (micros < run.times()[0] && node.left() != null) {
            return join(plus(node.left(), micros, change), run, node.right());
        } else if (micros > run.times()[run.size() - 1] && (node.right() != null || run.size() >= RUN)) {
            return join(node.left(), run, plus(node.right(), micros, change));
        }
        Run changed = run.plus(micros, change);
        return changed == null ? concat(node.left(), node.right()) : Node.of(node.left(), changed, node.right());
    }

    private static @Nullable Node withoutRunsBefore(@Nullable Node node, int entry) {
        if (node == null || entry <= 0) {
            return node;
        }
        int end = sizeOf(node.left()) + node.run().size();
        if (entry >= end) {
            return withoutRunsBefore(node.right(), entry - end);
        }
        Node left = withoutRunsBefore(node.left(), entry);
        return left == node.left() ? node : Node.of(left, node.run(), node.right());
    }

    /** Joins a left tree, a run and a right tree, which must be in time order. */
    private static Node join(@Nullable Node left, Run run, @Nullable Node right) {
        if (left != null && priorityOf(left) > run.priority() && priorityOf(left) >= priorityOf(right)) {
            return Node.of(left.left(), left.run(), join(left.right(), run, right));
        } else if (right != null && priorityOf(right) > run.priority()) {
            return Node.of(join(left, run, right.left()), right.run(), right.right());
        }
        return Node.of(left, run, right);
    }

    private static @Nullable Node concat(@Nullable Node left, @Nullable Node right) {
        if (left == null || right == null) {
            return left == null ? right : left;
        }
        return priorityOf(left) > priorityOf(right)
                ? Node.of(left.left(), left.run(), concat(left.right(), right))
                : Node.of(concat(left, right.left()), right.run(), right.right());
    }

    @Override
    long time(int entry) {
        return timeOf(root, entry);
    }

    private static long timeOf(Node node, int entry) {
        int own = entry - sizeOf(node.left());
        if (own < 0) {
            return timeOf(requireNonNull(node.left()), entry);
        }
        return own < node.run().size()
                ? node.run().times()[own]
                : timeOf(requireNonNull(node.right()), own - node.run().size());
    }

    @Override
    long sumBefore(int entry) {
        long sum = 0;
        Node node = root;
        while (node != null && entry > 0 && entry < node.size()) {
            int own = entry - sizeOf(node.left());
            if (own > 0) {
                sum += costOf(node.left())
                        + node.run().costBefore(Math.min(own, node.run().size()));
                entry = own - node.run().size();
            }
            node = own > 0 ? node.right() : node.left();
        }
        return entry > 0 ? sum + costOf(node) : sum;
    }

    @Override
    int firstAfter(long micros) {
        int entry = 0;
        for (Node node = root; node != null; ) {
            long[] run = node.run().times();
            if (micros < run[0]) {
                node = node.left();
            } else if (micros < run[run.length - 1]) {
                return entry + sizeOf(node.left()) + node.run().firstAfter(micros);
            } else {
                entry += sizeOf(node.left()) + run.length;
                node = node.right();
            }
        }
        return entry;
    }

    @Override
    public long bytes() {
        return 48 + 16L * root.size() + (long) NODE_BYTES * root.nodes();
    }

    private static int sizeOf(@Nullable Node node) {
        return node == null ? 0 : node.size();
    }

    private static long costOf(@Nullable Node node) {
        return node == null ? 0 : node.cost();
    }

    private static int priorityOf(@Nullable Node node) {
        return node == null ? -1 : node.run().priority();
    }
}
