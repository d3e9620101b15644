package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Writes a JSON line for each refusal and fault. A decision only queues a line, or increments the count of an identical
 * queued one. Another thread writes the lines a second later, so a slow disk can lose lines but never delays a
 * decision.
 */
public final class DecisionLog extends JsonLog<PendingLine> implements Statistics.Listener {
    private final Repeats repeats = new Repeats();
    private final LineWriter writer = new LineWriter();
    private final Clock clock;

    /** When the latest complete run of {@link #write} began. */
    private volatile long writtenMicros;

    /** {@code name} is a path, or {@code -} for standard output. Pending lines may hold {@code maxBytes} of memory. */
    public DecisionLog(String name, long maxBytes, Clock clock) throws IOException {
        super("decision log", "refusals and faults", new LogFile(name), maxBytes);
        this.clock = clock;
        this.writtenMicros = clock.nowMicros();
    }

    @Override
    public void onOutcome(Outcome outcome, Charge charge, Decision decision) {
        if (outcome == Outcome.ALLOWED) {
            return;
        }
        add(
                new PendingLine.Subject(
                        charge.rule(),
                        outcome.label(),
                        outcome == Outcome.FAILED ? decision.verdict() : null,
                        refusingLimit(charge, decision),
                        charge.request().get(Request.TOKEN_REJECTED)),
                charge);
    }

    @Override
    public void onNearLimit(Charge charge, Limit limit) {
        add(new PendingLine.Subject(charge.rule(), "near_limit", null, limit, null), charge);
    }

    private void add(PendingLine.Subject subject, Charge charge) {
        // A line collects repeats until it is written. While the disk stalls, add the current second to the fingerprint
        // so that different seconds are not merged into one line.
        long nowMicros = clock.nowMicros();
        long fingerprint =
                subject.fingerprint(nowMicros - writtenMicros > Micros.SECOND ? nowMicros / Micros.SECOND : 0);
        long high = charge.key().high() ^ fingerprint;
        long low = charge.key().low() ^ fingerprint;
        if (!repeats.add(high, low) && admitOrDrop(1)) {
            enqueue(new PendingLine(subject, charge, repeats.open(high, low), nowMicros));
        }
    }

    /**
     * Returns the refusing limit with the longest wait, or null if there is none, as when the store could not decide.
     */
    private static @Nullable Limit refusingLimit(Charge charge, Decision decision) {
        for (Charge receipt : decision.receipts()) {
            if (receipt.waitMicros() > 0
                    && receipt.key().equals(charge.key())
                    && receipt.plan().equals(charge.plan())) {
                return receipt.tightest().limit();
            }
        }
        return null;
    }

    /** Writes the lines that are a second old, and newer ones if memory is short. */
    @Override
    void write() {
        long nowMicros = clock.nowMicros();
        writeWhile(line -> line.micros <= nowMicros - Micros.SECOND || isOverHalfFull());
        writtenMicros = nowMicros;
    }

    @Override
    long bytes(PendingLine line) {
        return line.bytes;
    }

    @Override
    long format(PendingLine line, JsonGenerator json) throws IOException {
        long count = repeats.close(line.place);
        writer.write(json, line, line.micros + clock.correctionMicros(), count);
        return count;
    }
}
