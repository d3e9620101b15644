package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.store.lease.Lender.Grant;
import dev.sluice.store.lease.Lender.Peer;
import dev.sluice.store.lease.Lender.Report;
import io.vertx.core.buffer.Buffer;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.stream.LongStream;

/** Reports on a lease and asks for more tokens. */
public final class RenewOperation extends Operation<Grant> {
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
        Charge charge = charges.get(0);
        result.complete(new Grant(lease, tokens, others, charge.answered(readings(charge, reply), null), redisMicros));
    }
}
