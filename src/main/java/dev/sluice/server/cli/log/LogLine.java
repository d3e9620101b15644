package dev.sluice.server.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import dev.sluice.server.decision.RequestJson;
import dev.sluice.support.text.BadInputException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One logged request. Line numbers start at 1 and continue from one file to the next.
 *
 * @param wholeSecond whether the log gave no fraction of a second
 * @param fields alternating names and values. A name is an attribute, or one of the constants here.
 */
public record LogLine(long timeMicros, boolean wholeSecond, long number, List<String> fields) {
    /** The value is the request in the JSON of {@code /v1/check}. */
    static final String JSON = "json";

    /** The value is a host name that a server logged in place of an address. */
    static final String HOST_NAME = "host name";

    /** The value is the status of the response. No rule can name this attribute, because it has a space. */
    public static final String STATUS = "response status";

    /** The value is the request's duration in microseconds, and then its final cost and its price if those are known. */
    public static final String ENDING = "logged ending";

    /** The prefix of a field name that holds a request header. */
    static final String HEADER = "header ";

    /** How a request in the proxy's own log ended. The cost and the price are null if they are unknown. */
    public record Ending(
            long micros, @Nullable Long cost, @Nullable Long price) {
        public static @Nullable Ending of(Request request) {
            String text = request.get(ENDING);
            if (text == null) {
                return null;
            }
            String[] parts = text.split(" ", -1);
            return new Ending(
                    Long.parseLong(parts[0]),
                    parts.length > 1 ? Long.valueOf(parts[1]) : null,
                    parts.length > 2 ? Long.valueOf(parts[2]) : null);
        }
    }

    /** Throws {@link BadInputException} if the values cannot be used. */
    public Request request(RuleSet rules) {
        Attributes attributes = rules.attributes();
        Request request = new Request();
        for (int i = 0; i < fields.size(); i += 2) {
            String name = fields.get(i);
            String value = fields.get(i + 1);
            if (name.equals(JSON)) {
                request = RequestJson.read(value.getBytes(UTF_8)).copy();
            } else if (name.startsWith(HEADER)) {
                for (HeaderSource source : attributes.headers()) {
                    request.set(
                            source.attribute(),
                            name.substring(HEADER.length()).equalsIgnoreCase(source.header()) ? value : null);
                }
            } else if (name.equals(STATUS)) {
                request.set(STATUS, rules.needsOutcomes() || request.get(ENDING) != null ? value : null);
            } else if (!name.equals(HOST_NAME)) {
                request.set(name, value);
            }
        }
        if (!attributes.namesClients()) {
            request.without(Request.CLIENT);
        }
        boolean onlyAHostName =
                !fields.isEmpty() && fields.get(0).equals(HOST_NAME) && request.get(Request.CLIENT) == null;
        return onlyAHostName ? request.with(Request.CLIENT, fields.get(1)) : request;
    }
}
