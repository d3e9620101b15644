package dev.sluice.store.redis;

import dev.sluice.core.Charge;
import io.vertx.core.buffer.Buffer;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.stream.LongStream;

/** Reports on a lease and asks for more tokens. The charge gets the counter's readings, with the wait for its cost. */
public final class RenewOperation extends Operation<RenewOperation.Grant> {
    /**
     * What a holder tells Redis.
     *
     * @param lease the lease that it has, or 0
     * @param sequence grows with each of the holder's calls
     * @param spent the total spent from that lease
     * @param keep the unspent tokens that it keeps; the others go back
     * @param want how many more it would like
     * @param least fewer than this are of no use to it
     * @param lifeMicros how long Redis waits before it counts all that is held as spent
     * @param shownMicros for how much longer the others are to see its weight and demand
     */
    public record Report(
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

    /** A holder's weight, the cost that was asked of it in the last window, and the tokens that it had for that. */
    public record Peer(double weight, long demand, long use) {}

    /** @param lease a new number if the old lease had ended, and with it the tokens that were to be kept */
    public record Grant(long lease, long tokens, List<Peer> others) {}

    private final Report report;

    RenewOperation(Charge charge, String key, Report report) {
        super(List.of(charge), List.of(key));
        this.report = report;
    }

    @Override
    int code() {
        return 5;
    }

    @Override
    void writeArguments(Buffer out) {
        LongStream.of(
                        report.holder(),
                        report.lease(),
                        report.sequence(),
                        report.spent(),
                        report.keep(),
                        report.want(),
                        report.least(),
                        report.lifeMicros(),
                        report.shownMicros(),
                        Double.doubleToLongBits(report.self().weight()),
                        report.self().demand(),
                        report.self().use())
                .forEach(out::appendLongLE);
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        long lease = reply.nextLong();
        long tokens = reply.nextLong();
        List<Peer> others = new ArrayList<>();
        for (long holders = reply.nextLong(); holders > 0; holders--) {
            long holder = reply.nextLong();
            Peer peer = new Peer(reply.nextLong() / 1e6, reply.nextLong(), reply.nextLong());
            if (holder != report.holder()) {
                others.add(peer);
            }
        }
        long[] readings = readings(reply);
        for (int i = 0; i < readings.length; i += 3) {
            charges.get(0).read(i / 3, readings[i], readings[i + 1], readings[i + 2]);
        }
        result.complete(new Grant(lease, tokens, others));
    }
}
