package dev.sluice.store.lease;

import dev.sluice.engine.decision.Charge;
import dev.sluice.store.shared.StoreUnavailableException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The side of a shared store that lends tokens. */
public interface Lender {
    /**
     * What a holder tells the store.
     *
     * @param lease the lease that it has, or 0
     * @param sequence grows with each of the holder's calls, so that the store can ignore one that arrives late
     * @param spent the total spent from that lease
     * @param keep the unspent tokens that it keeps. The others go back.
     * @param want how many more it would like
     * @param least the smallest grant that it can use
     * @param lifeMicros how long the store waits before it counts all the held tokens as spent
     * @param shownMicros how much longer its weight and demand stay visible to the other holders
     */
    record Report(
            long holder,
            long lease,
            long sequence,
            long spent,
            long keep,
            long want,
            long least,
            long lifeMicros,
            long shownMicros,
            Peer self) {}

    /** A holder's weight, and the total cost that it was asked for and that it spent in the last window. */
    record Peer(double weight, long demand, long use) {}

    /**
     * The store's answer.
     *
     * @param lease the lease's id. It is new if the old lease had expired, and the tokens that the holder meant to keep
     *     are then void.
     * @param receipt the counter's readings, with the wait for the cost that was asked about
     * @param storeMicros when the store answered, on its own clock
     */
    record Grant(long lease, long tokens, List<Peer> others, Charge receipt, long storeMicros) {}

    /** Reports on a lease and asks for more tokens. Fails with {@link StoreUnavailableException} in an outage. */
    CompletableFuture<Grant> renew(Charge charge, Report report);
}
