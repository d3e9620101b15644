package dev.sluice.server.cli.log;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.override.StrictJson;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.text.BadInputException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the format of a line, after taking off whatever syslog or a container runtime put in front of it. */
final class LogFormat {
    private static final int MAX_PREFIXES = 3;
    private static final String ISO_TIME = "\\d{4}-\\d\\d-\\d\\dT\\S++";
    private static final String HOST_AND_TAG = "(?:\\S++ )?[\\w./-]++(?:\\[\\d++])?: ";
    private static final Pattern PREFIX = Pattern.compile(String.join(
            "|",
            // Syslog, in its traditional form and in that of RFC 5424.
            "(?:<\\d++>)?(?:[A-Z][a-z]{2} ++\\d++ [\\d:.]++|" + ISO_TIME + ") " + HOST_AND_TAG,
            "<\\d++>1(?: \\S++){5} (?:-|(?:\\[[^\\]]*+])++) ",
            // A whole line from a Kubernetes node, or the time that docker logs and kubectl logs can add.
            ISO_TIME + " (?:std(?:out|err) F )?",
            // The names that kubectl logs and docker compose logs add.
            "\\[pod/\\S+] ",
            "[\\w.-]++ ++\\| "));

    private static final ObjectReader READER =
            StrictJson.JSON.reader(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

    private final TextFormats text;
    private final JsonFormats json;

    LogFormat(TrustedProxies proxies, Attributes attributes) {
        LogTimes times = new LogTimes();
        text = new TextFormats(
                times,
                proxies,
                attributes.headers().stream().anyMatch(source -> source.header().matches("(?i)User-Agent|Referer")));
        json = new JsonFormats(times, proxies);
    }

    /** Parses a line. Throws {@link BadInputException} unless its fields can be identified unambiguously. */
    LogLine read(long number, String line) {
        String rest = line;
        for (int prefixes = 0; prefixes <= MAX_PREFIXES; prefixes++) {
            if (rest.startsWith("{")) {
                JsonNode fields = parse(rest);
                if (!fields.has("stream") || !fields.path("log").isTextual()) {
                    return json.read(number, fields);
                }
                // Docker's own log file wraps each line.
                rest = fields.get("log").textValue().strip();
                continue;
            }
            LogLine read = text.read(number, rest);
            if (read != null) {
                return read;
            }
            Matcher prefix = PREFIX.matcher(rest);
            if (!prefix.lookingAt()) {
                break;
            }
            rest = rest.substring(prefix.end());
        }
        throw new BadInputException(
                "the line is in no format that replay knows, or has extra fields before the address");
    }

    /** Parses JSON, and hides the parser's error message because it can quote the line, which may contain secrets. */
    private static JsonNode parse(String line) {
        try {
            return READER.readTree(line);
        } catch (JsonProcessingException | NumberFormatException e) {
            throw new BadInputException("the line is not valid JSON, or repeats a field");
        }
    }
}
