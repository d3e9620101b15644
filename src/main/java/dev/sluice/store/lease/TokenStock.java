package dev.sluice.store.lease;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The tokens of one lease. Taking, spending and putting back are lock-free. Everything else needs the lock of the
 * {@link Lease}.
 */
final class TokenStock implements Reservation.Source {
    private final long lease;
    private final AtomicLong left = new AtomicLong();
    private final AtomicLong spent = new AtomicLong();
    private volatile long deadlineMicros;
    private long granted;

    TokenStock(long lease) {
        this.lease = lease;
    }

    /** Sets tokens aside, to be spent or put back. */
    boolean take(long cost, long nowMicros) {
        while (true) {
            long before = left.get();
            if (before < cost || nowMicros >= deadlineMicros) {
                return false;
            }
            if (left.compareAndSet(before, before - cost)) {
                return true;
            }
        }
    }

    @Override
    public void end(long cost, boolean admitted) {
        (admitted ? spent : left).addAndGet(cost);
    }

    /** Makes spent tokens usable again. */
    void refund(long count) {
        spent.addAndGet(-count);
        left.addAndGet(count);
    }

    /**
     * Adds granted tokens. The deadline must be measured from when the call was sent, so that the tokens expire here
     * before they do in the store, however slow the call was.
     */
    void add(long tokens, long alreadySpent, long deadline) {
        deadlineMicros = Math.max(deadlineMicros, deadline);
        granted += tokens;
        spent.addAndGet(alreadySpent);
        left.addAndGet(tokens - alreadySpent);
    }

    /** Gives up any unspent tokens in excess of {@code most}. */
    void trimTo(long most) {
        granted -= Math.max(0, left.getAndUpdate(before -> Math.min(before, most)) - most);
    }

    long usable(long nowMicros) {
        return nowMicros < deadlineMicros ? left.get() : 0;
    }

    long left() {
        return left.get();
    }

    /** Returns the number of tokens that are spent or set aside for a request. */
    long taken() {
        return granted - left.get();
    }

    long spent() {
        return spent.get();
    }

    long granted() {
        return granted;
    }

    long lease() {
        return lease;
    }

    long deadlineMicros() {
        return deadlineMicros;
    }
}
