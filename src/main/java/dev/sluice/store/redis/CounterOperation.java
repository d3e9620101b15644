package dev.sluice.store.redis;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.lease.Lender.Grant;
import dev.sluice.store.lease.Lender.Peer;
import dev.sluice.store.lease.Lender.Report;
import io.vertx.core.buffer.Buffer;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.function.Consumer;

/** An operation on one counter that decides no request: a settlement, a lease's renewal or a write-back. */
final class CounterOperation<T> extends Operation<T> {
    // These three codes must match those in the script.
    private static final int SETTLE = 4;
    private static final int RENEW = 5;
    private static final int BACKFILL = 6;

    private interface ReplyReader<T> {
        T read(long redisMicros, PrimitiveIterator.OfLong reply);
    }

    private final Consumer<Buffer> arguments;
    private final ReplyReader<T> reader;

    private CounterOperation(
            int code, Charge charge, List<String> keys, Consumer<Buffer> arguments, ReplyReader<T> reader) {
        super(code, List.of(charge), keys, code == SETTLE);
        this.arguments = arguments;
        this.reader = reader;
    }

    /** Corrects the cost of one earlier charge. The result says whether the counter changed. */
    static Operation<Boolean> settle(Charge receipt, String key, long cost) {
        Consumer<Buffer> arguments = out -> {
            Stamp stamp = requireNonNullElse(receipt.stamp(), Stamp.at(0));
            out.appendLongLE(cost).appendLongLE(stamp.fromMicros()).appendLongLE(stamp.untilMicros());
            receipt.readings().forEach(reading -> out.appendLongLE(Math.max(0, reading.used())));
        };
        return new CounterOperation<>(
                SETTLE, receipt, List.of(key), arguments, (micros, reply) -> reply.nextLong() > 0);
    }

    /** Adds the charges of an outage. A second key marks the call as done, so that a repeat does nothing. */
    static Operation<Long> backfill(Charge charge, String key, List<Entry> entries, long id) {
        Consumer<Buffer> arguments = out -> {
            out.appendIntLE(entries.size());
            entries.forEach(entry -> out.appendLongLE(entry.micros()).appendLongLE(entry.cost()));
        };
        List<String> keys = List.of(key, Keys.marker(key, id));
        return new CounterOperation<>(BACKFILL, charge, keys, arguments, (micros, reply) -> micros);
    }

    /** Reports on a lease and asks for more tokens. */
    static Operation<Grant> renew(Charge charge, String key, Report report) {
        Consumer<Buffer> arguments = out -> out.appendLongLE(report.holder())
                .appendLongLE(report.lease())
                .appendLongLE(report.sequence())
                .appendLongLE(report.spent())
                .appendLongLE(report.keep())
                .appendLongLE(report.want())
                .appendLongLE(report.least())
                .appendLongLE(report.lifeMicros())
                .appendLongLE(report.shownMicros())
                .appendLongLE(Double.doubleToLongBits(report.self().weight()))
                .appendLongLE(report.self().demand())
                .appendLongLE(report.self().use());
        return new CounterOperation<>(RENEW, charge, List.of(key), arguments, (micros, reply) -> {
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
            return new Grant(lease, tokens, others, charge.answered(readings(charge, reply), null), micros);
        });
    }

    @Override
    void writeArguments(Buffer out) {
        arguments.accept(out);
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        result.complete(reader.read(redisMicros, reply));
    }
}
