package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Writes a JSON line for each refusal and fault. A decision only adds a pending line, or counts a repeat of one. Another
 * thread writes the lines a second later, so a slow disk can cost lines but never delays a decision.
 */
public final class DecisionLog implements Statistics.Listener, AutoCloseable {
    /** How often {@link #write} is meant to run. */
    public static final long WRITE_MICROS = 100 * Micros.MILLI;

    private static final ThrottledLog LOG = new ThrottledLog(DecisionLog.class);
    private static final ThrottledLog OVERFLOWS = new ThrottledLog(DecisionLog.class);
    private static final int BATCH_BYTES = 64 * 1024;

    /** Escaping all but ASCII keeps a name from acting on the terminal that shows the log. */
    static final JsonFactory JSON = new JsonFactoryBuilder()
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            .rootValueSeparator("")
            .build();

    private final Repeats repeats = new Repeats();
    private final Queue<PendingLine> oldestFirst = new ConcurrentLinkedQueue<>();
    private final AtomicLong pendingBytes = new AtomicLong();
    private final LongAdder dropped = new LongAdder();
    private final LineWriter writer = new LineWriter();
    private final long maxBytes;
    private final LogFile file;
    private final Clock clock;
    private long reportedDrops;

    /** When the latest complete run of {@link #write} began. */
    private volatile long writtenMicros;

    /** {@code name} is a path, or {@code -} for standard output. Pending lines may hold {@code maxBytes} of memory. */
    public DecisionLog(String name, long maxBytes, Clock clock) throws IOException {
        this.file = new LogFile(name);
        this.maxBytes = maxBytes;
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
        // Only writing a line ends it. While the disk stalls, each second therefore needs lines of its own.
        long nowMicros = clock.nowMicros();
        long fingerprint =
                subject.fingerprint(nowMicros - writtenMicros > Micros.SECOND ? nowMicros / Micros.SECOND : 0);
        long high = charge.key().high() ^ fingerprint;
        long low = charge.key().low() ^ fingerprint;
        if (repeats.add(high, low)) {
            return;
        } else if (pendingBytes.get() >= maxBytes) {
            dropped.increment();
            return;
        }
        PendingLine line = new PendingLine(subject, charge, repeats.open(high, low), nowMicros);
        pendingBytes.addAndGet(line.bytes);
        oldestFirst.add(line);
    }

    /** The limit that keeps the charge out longest. It is null if the store could not decide. */
    private static @Nullable Limit refusingLimit(Charge charge, Decision decision) {
        for (Receipt receipt : decision.receipts()) {
            if (receipt.waitMicros() > 0
                    && receipt.charge().key().equals(charge.key())
                    && receipt.charge().plan().equals(charge.plan())) {
                return receipt.tightest().limit();
            }
        }
        return null;
    }

    /** Writes the lines that are a second old, and younger ones if memory is short. It is for one thread at a time. */
    public void write() {
        long nowMicros = clock.nowMicros();
        writeWhile(line -> line.micros <= nowMicros - Micros.SECOND || pendingBytes.get() > maxBytes / 2);
        writtenMicros = nowMicros;
        long drops = dropped();
        if (drops > reportedDrops) {
            reportedDrops = drops;
            OVERFLOWS.warn(() -> "The decision log has left out " + drops
                    + " refusals and faults, because it could not write them in time");
        }
    }

    private void writeWhile(Predicate<PendingLine> isDue) {
        while (!oldestFirst.isEmpty() && isDue.test(oldestFirst.element())) {
            ByteArrayOutputStream batch = new ByteArrayOutputStream(2 * BATCH_BYTES);
            long counted = 0;
            long correctionMicros = clock.correctionMicros();
            try (JsonGenerator json = JSON.createGenerator(batch)) {
                do {
                    PendingLine line = oldestFirst.remove();

                    pendingBytes.addAndGet(-line.bytes);
                    long count = repeats.close(line.slot);
                    counted += count;
                    writer.write(json, line, line.micros + correctionMicros, count);
                } while (batch.size() < BATCH_BYTES && !oldestFirst.isEmpty() && isDue.test(oldestFirst.element()));
                json.flush();
                file.write(batch.toByteArray());
            } catch (IOException e) {
                dropped.add(counted);
                LOG.warn(() -> "The decision log cannot be written: " + Words.of(e));
            }
        }
    }

    /** How many refusals and faults were left out. */
    public long dropped() {
        return dropped.sum();
    }

    /** Writes whatever is pending. */
    @Override
    public void close() throws IOException {
        writeWhile(line -> true);
        file.close();
    }
}
