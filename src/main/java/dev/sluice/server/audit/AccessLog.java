package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** Writes a JSON line for each request to the proxy. Another thread writes, so a slow disk can cost lines but never delays a request. */
public final class AccessLog implements AutoCloseable {
    /** How often {@link #write} is meant to run. */
    public static final long WRITE_MICROS = 100 * Micros.MILLI;

    private static final ThrottledLog LOG = new ThrottledLog(AccessLog.class);
    private static final int BATCH_LINES = 256;
    private static final long LINE_BYTES = 400;

    /** One request. It keeps nothing of the request but what it shows. */
    public final class Line {
        /** The status that the client got. */
        public int status;

        private final long beganMicros = clock.nowMicros();
        private long durationMicros;
        private @Nullable Address ip;
        private @Nullable String client;
        private @Nullable String method;
        private @Nullable String host;
        private String path = "";
        private @Nullable Long cost;
        private @Nullable String refusedBy;

        private Line() {}

        /** Hands the line over for writing. The query is left out, because it often holds secrets. */
        public void end(
                Request request,
                Attributes attributes,
                String target,
                @Nullable Long finalCost,
                @Nullable String refusingRule) {
            String name = request.get(Request.CLIENT);
            durationMicros = clock.nowMicros() - beganMicros;
            ip = request.address();
            client = name == null ? null : attributes.shown(Request.CLIENT, name);
            method = request.get(Request.METHOD);
            host = request.get(Request.HOST);
            path = target.split("\\?", 2)[0];
            cost = finalCost;
            refusedBy = refusingRule;
            if (pendingBytes.get() >= maxBytes) {
                dropped.increment();
            } else {
                pendingBytes.addAndGet(bytes());
                pending.add(this);
            }
        }

        private long bytes() {
            return LINE_BYTES
                    + path.length()
                    + (host == null ? 0 : host.length())
                    + (method == null ? 0 : method.length());
        }

        private void writeTo(JsonGenerator json, long correctionMicros) throws IOException {
            json.writeStartObject();
            json.writeStringField(
                    "time",
                    Instant.EPOCH
                            .plus(beganMicros + correctionMicros, ChronoUnit.MICROS)
                            .toString());
            json.writeStringField("ip", ip == null ? null : ip.toString());
            json.writeStringField("client", client);
            json.writeStringField("method", method);
            json.writeStringField("host", host);
            json.writeStringField("path", path);
            json.writeNumberField("status", status);
            json.writeNumberField("durationMs", BigDecimal.valueOf(durationMicros, 3));
            json.writeNumberField("cost", cost == null ? null : BigDecimal.valueOf(cost));
            json.writeStringField("refusedBy", refusedBy);
            json.writeEndObject();
            json.writeRaw('\n');
        }
    }

    private final Queue<Line> pending = new ConcurrentLinkedQueue<>();
    private final AtomicLong pendingBytes = new AtomicLong();
    private final LongAdder dropped = new LongAdder();
    private final LogFile file;
    private final long maxBytes;
    private final Clock clock;
    private long reportedDrops;

    /** {@code name} is a path, or {@code -} for standard output. Pending lines may hold {@code maxBytes} of memory. */
    public AccessLog(String name, long maxBytes, Clock clock) throws IOException {
        this.file = new LogFile(name);
        this.maxBytes = maxBytes;
        this.clock = clock;
    }

    /** The line of a request that begins now. */
    public Line begin() {
        return new Line();
    }

    /** Writes the pending lines. It is for one thread at a time. */
    public void write() {
        while (!pending.isEmpty()) {
            ByteArrayOutputStream batch = new ByteArrayOutputStream();
            int lines = 0;
            try (JsonGenerator json = DecisionLog.JSON.createGenerator(batch)) {
                for (Line line; lines < BATCH_LINES && (line = pending.poll()) != null; lines++) {
                    pendingBytes.addAndGet(-line.bytes());
                    line.writeTo(json, clock.correctionMicros());
                }
                json.flush();
                file.write(batch.toByteArray());
            } catch (IOException e) {
                dropped.add(lines);
                LOG.warn(() -> "The access log cannot be written: " + Words.of(e));
            }
        }
        long drops = dropped();
        if (drops > reportedDrops) {
            reportedDrops = drops;
            LOG.warn(() ->
                    "The access log has left out " + drops + " requests, because it could not write them in time");
        }
    }

    public long dropped() {
        return dropped.sum();
    }

    @Override
    public void close() throws IOException {
        write();
        file.close();
    }
}
