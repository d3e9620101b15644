package dev.sluice.server.cli.log;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the JSON logs of Caddy and Traefik, and JSON Lines with the fields of {@code /v1/check}. */
record JsonFormats(LogTimes times, TrustedProxies proxies) {
    private static final List<String> FIELDS_OF_CHECK =
            List.of("client", "ip", "method", "path", "host", "api", "tier", "attributes", "cost", "mode", "rules");

    /** Throws {@link BadInputException} for any other JSON. */
    LogLine read(long number, JsonNode line) {
        if (line.path("request").has("uri")) {
            return caddy(line).status(line.path("status").asText(), 0).at(time(line, "ts"), number);
        } else if (line.has("RequestPath")) {
            return new Fields(proxies)
                    .address(line.path("ClientHost").asText())
                    .add(Request.CLIENT, line.path("ClientUsername").textValue())
                    .add(Request.METHOD, line.path("RequestMethod").textValue())
                    .add(Request.PATH, line.path("RequestPath").textValue())
                    .add(Request.HOST, line.path("RequestHost").textValue())
                    .status(line.path("DownstreamStatus").asText(), 0)
                    .at(time(line, line.has("StartUTC") ? "StartUTC" : "time"), number);
        }
        LogTimes.Time time = time(line, "time");
        String ending = line.path("durationMs").isNumber() && line.has("refusedBy") ? ending((ObjectNode) line) : null;
        return new Fields(proxies)
                .add(LogLine.JSON, check((ObjectNode) line).toString())
                .add(LogLine.ENDING, ending)
                .add(Request.ROUTE, ending == null ? null : line.path("route").textValue())
                .add(Request.MODEL, ending == null ? null : line.path("model").textValue())
                .status(line.path("status").asText(), 0)
                .at(time, number);
    }

    /**
     * Extracts the duration, cost and price from a line of the proxy's access log. It removes the cost from the line, because
     * that is the final cost and not the one requested.
     */
    private static String ending(ObjectNode line) {
        JsonNode cost = line.remove("cost");
        long micros = (long) Math.max(0, Math.min(line.get("durationMs").asDouble() * 1_000, (double) Micros.DAY));
        return micros + amount(cost) + amount(line.get("price"));
    }

    private static String amount(@Nullable JsonNode field) {
        return field != null && field.asText().matches("\\d{1,10}")
                ? " " + Math.min(field.asLong(), Limit.MAX_COUNT)
                : "";
    }

    private Fields caddy(JsonNode line) {
        JsonNode request = line.get("request");
        JsonNode peer = request.path(request.has("remote_ip") ? "remote_ip" : "remote_addr");
        Fields fields = new Fields(proxies)
                .address(request.path("client_ip").asText(peer.asText()))
                .add(Request.CLIENT, line.path("user_id").textValue())
                .add(Request.METHOD, request.path("method").textValue())
                .add(Request.PATH, request.path("uri").textValue())
                .add(Request.HOST, request.path("host").textValue());
        for (Map.Entry<String, JsonNode> header : request.path("headers").properties()) {
            String value = header.getValue().path(0).textValue();
            fields.add(LogLine.HEADER + header.getKey(), "REDACTED".equals(value) ? null : value);
        }
        return fields;
    }

    /**
     * Drops the fields that {@code /v1/check} does not know. If no known field identifies the client, it rejects the
     * line instead, because an unknown field might.
     */
    private static ObjectNode check(ObjectNode line) {
        ObjectNode known = line.deepCopy().retain(FIELDS_OF_CHECK);
        boolean hasOthers = known.size() + (line.has("status") ? 2 : 1) < line.size();
        if (hasOthers && Stream.of(Request.CLIENT, Request.IP, "attributes").noneMatch(known::has)) {
            throw new BadInputException("the line has neither \"client\" nor \"ip\", and its other fields are unknown");
        } else if (known.path("cost").asText().matches("\\d{1,10}")) {
            known.put("cost", known.get("cost").asLong());
        }
        return known;
    }

    private LogTimes.Time time(JsonNode line, String field) {
        if (line.path(field).asText("").isEmpty()) {
            throw new BadInputException("the line has no \"" + field + "\"");
        }
        return times.read(line.get(field).asText());
    }
}
