package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.TokenUsage;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** Writes a JSON line for each request to the proxy. Another thread writes, so a slow disk can cost lines but never delays a request. */
public final class AccessLog implements AutoCloseable {
    /** How often {@link #write} is meant to run. */
    public static final long WRITE_MICROS = 100 * Micros.MILLI;

    private static final long LINE_BYTES = 400;

    /**
     * What the log says of a call to an LLM.
     *
     * @param tokens is null unless the provider reported them
     * @param price is null unless a rule has {@code cost: price}
     */
    public record Metered(
            @Nullable String model,
            @Nullable TokenUsage tokens,
            @Nullable Long price) {}

    /** The log line of one request. It retains only the fields that it prints, not the request. */
    public final class Line {
        /** The status that the client got. */
        public int status;

        /** Why Sluice ended the exchange early, if it did. */
        public @Nullable String cutOff;

        public @Nullable Metered metered;

        private final long beganMicros = clock.nowMicros();
        private long durationMicros;
        private @Nullable Address ip;
        private @Nullable String client;
        private @Nullable String method;
        private @Nullable String host;
        private String path = "";
        private @Nullable String route;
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
            client = name == null ? null : cut(attributes.shown(Request.CLIENT, name));
            method = cut(request.get(Request.METHOD));
            host = cut(request.get(Request.HOST));
            path = LogQueue.cut(target.split("\\?", 2)[0]);
            route = cut(request.get(Request.ROUTE));
            cost = finalCost;
            refusedBy = refusingRule;
            // Lines without a cost may fill only half the queue, so that a flood of refusals cannot crowd out those
            // used for billing.
            if (queue.admitOrDrop(cost == null || cost == 0 ? 0.5 : 1)) {
                queue.add(this);
            }
        }

        private static @Nullable String cut(@Nullable String text) {
            return text == null ? null : LogQueue.cut(text);
        }

        private long bytes() {
            return LINE_BYTES
                    + length(client)
                    + length(method)
                    + length(host)
                    + length(path)
                    + length(route)
                    + length(metered == null ? null : metered.model());
        }

        private static int length(@Nullable String text) {
            return text == null ? 0 : text.length();
        }

        private static void write(JsonGenerator json, String name, @Nullable Long number) throws IOException {
            json.writeNumberField(name, number == null ? null : BigDecimal.valueOf(number));
        }

        /** Returns 1, because a line stands for one request. */
        private long writeTo(JsonGenerator json) throws IOException {
            json.writeStartObject();
            json.writeStringField(
                    "time",
                    Instant.EPOCH
                            .plus(beganMicros + clock.correctionMicros(), ChronoUnit.MICROS)
                            .toString());
            json.writeStringField("ip", ip == null ? null : ip.toString());
            json.writeStringField("client", client);
            json.writeStringField("method", method);
            json.writeStringField("host", host);
            json.writeStringField("path", path);
            json.writeNumberField("status", status);
            json.writeNumberField("durationMs", BigDecimal.valueOf(durationMicros, 3));
            write(json, "cost", cost);
            json.writeStringField("refusedBy", refusedBy);
            if (route != null) {
                json.writeStringField("route", route);
            }
            if (metered != null) {
                TokenUsage tokens = metered.tokens();
                json.writeStringField("model", metered.model());
                write(json, "inputTokens", tokens == null ? null : tokens.allInput());
                write(json, "cachedTokens", tokens == null ? null : tokens.cached());
                write(json, "outputTokens", tokens == null ? null : tokens.output());
                write(json, "price", metered.price());
            }
            if (cutOff != null) {
                json.writeStringField("cutOff", cutOff);
            }
            json.writeEndObject();
            json.writeRaw('\n');
            return 1;
        }
    }

    private final LogQueue<Line> queue;
    private final Clock clock;

    /** {@code name} is a path, or {@code -} for standard output. Pending lines may hold {@code maxBytes} of memory. */
    public AccessLog(String name, long maxBytes, Clock clock) throws IOException {
        this.queue = new LogQueue<>(
                new LogQueue.Names(AccessLog.class, "access log", "requests"),
                new LogFile(name),
                maxBytes,
                Line::bytes);
        this.clock = clock;
    }

    /** The line of a request that begins now. */
    public Line begin() {
        return new Line();
    }

    /** Writes the pending lines. Only one thread at a time may call it. */
    public void write() {
        queue.writeWhile(line -> true, Line::writeTo);
    }

    /** How many requests were left out. */
    public long dropped() {
        return queue.dropped();
    }

    /** Writes whatever is pending. */
    @Override
    public void close() throws IOException {
        queue.close(Line::writeTo);
    }
}
