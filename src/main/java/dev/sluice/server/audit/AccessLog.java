package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.TokenUsage;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.Clock;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Writes a JSON line for each request to the proxy. */
public final class AccessLog extends JsonLog<AccessLog.Line> {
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
            method = attribute(request, Request.METHOD);
            host = attribute(request, Request.HOST);
            path = cut(target.split("\\?", 2)[0]);
            route = attribute(request, Request.ROUTE);
            cost = finalCost;
            refusedBy = refusingRule;
            // Lines without a cost may fill only half the queue, so that a flood of refusals cannot crowd out those
            // used for billing.
            if (admitOrDrop(cost == null || cost == 0 ? 0.5 : 1)) {
                enqueue(this);
            }
        }

        private static @Nullable String attribute(Request request, String name) {
            String value = request.get(name);
            return value == null ? null : cut(value);
        }
    }

    private final Clock clock;

    /** {@code name} is a path, or {@code -} for standard output. Pending lines may hold {@code maxBytes} of memory. */
    public AccessLog(String name, long maxBytes, Clock clock) throws IOException {
        super("access log", "requests", new LogFile(name), maxBytes);
        this.clock = clock;
    }

    /** The line of a request that begins now. */
    public Line begin() {
        return new Line();
    }

    @Override
    long bytes(Line line) {
        String model = line.metered == null ? null : line.metered.model();
        return LINE_BYTES
                + length(line.client)
                + length(line.method)
                + length(line.host)
                + length(line.path)
                + length(line.route)
                + length(model);
    }

    private static int length(@Nullable String text) {
        return text == null ? 0 : text.length();
    }

    @Override
    long format(Line line, JsonGenerator json) throws IOException {
        Instant time = Instant.EPOCH.plus(line.beganMicros + clock.correctionMicros(), ChronoUnit.MICROS);
        json.writeStartObject();
        json.writeStringField("time", time.toString());
        json.writeStringField("ip", Objects.toString(line.ip, null));
        json.writeStringField("client", line.client);
        json.writeStringField("method", line.method);
        json.writeStringField("host", line.host);
        json.writeStringField("path", line.path);
        json.writeNumberField("status", line.status);
        json.writeNumberField("durationMs", BigDecimal.valueOf(line.durationMicros, 3));
        writeNumber(json, "cost", line.cost);
        json.writeStringField("refusedBy", line.refusedBy);
        if (line.route != null) {
            json.writeStringField("route", line.route);
        }
        Metered metered = line.metered;
        if (metered != null) {
            TokenUsage tokens = metered.tokens();
            json.writeStringField("model", metered.model());
            writeNumber(json, "inputTokens", tokens == null ? null : tokens.allInput());
            writeNumber(json, "cachedTokens", tokens == null ? null : tokens.cached());
            writeNumber(json, "outputTokens", tokens == null ? null : tokens.output());
            writeNumber(json, "price", metered.price());
        }
        if (line.cutOff != null) {
            json.writeStringField("cutOff", line.cutOff);
        }
        json.writeEndObject();
        json.writeRaw('\n');
        return 1;
    }

    private static void writeNumber(JsonGenerator json, String name, @Nullable Long number) throws IOException {
        json.writeNumberField(name, number == null ? null : BigDecimal.valueOf(number));
    }
}
