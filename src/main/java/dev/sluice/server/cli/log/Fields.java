package dev.sluice.server.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.text.BadInputException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Collects the fields of one {@link LogLine}. */
final class Fields {
    private static final Pattern BYTE_ESCAPES = Pattern.compile("(?:\\\\x\\p{XDigit}{2})++");

    private final List<String> fields = new ArrayList<>(12);
    private final TrustedProxies proxies;

    Fields(TrustedProxies proxies) {
        this.proxies = proxies;
    }

    /** Adds a field unless its value is absent, which logs write as a dash. */
    Fields add(String name, @Nullable String value) {
        if (value != null && !value.isEmpty() && !value.equals("-")) {
            fields.add(name);
            fields.add(value);
        }
        return this;
    }

    /**
     * Adds the client's address. In a list of forwarded addresses, that is the last one that is not a trusted proxy.
     */
    Fields address(String addresses) {
        Address client = proxies.client(List.of(addresses), null);
        if (client == null) {
            throw new BadInputException("the line has no client address");
        }
        return add(Request.IP, addresses.indexOf(',') < 0 ? addresses : client.toString());
    }

    /**
     * Adds the method and target of a line such as {@code GET /a HTTP/1.1}. If the client sent no request, the line has
     * neither.
     */
    Fields requestLine(String line) {
        int start = line.indexOf(' ') + 1;
        int end = line.indexOf(' ', start);
        return start == 0
                ? this
                : add(Request.METHOD, line.substring(0, start - 1))
                        .add(Request.PATH, unescape(line.substring(start, end < 0 ? line.length() : end)));
    }

    /** Decodes the {@code \xNN} escapes that nginx and Apache log for non-ASCII bytes. */
    static String unescape(String field) {
        return field.indexOf('\\') < 0
                ? field
                : BYTE_ESCAPES
                        .matcher(field)
                        .replaceAll(escapes -> Matcher.quoteReplacement(
                                new String(HexFormat.of().withPrefix("\\x").parseHex(escapes.group()), UTF_8)));
    }

    /** Adds the status if the text has one at this place. It must be the last field that is added. */
    Fields status(String text, int start) {
        int end = start;
        while (end < text.length() && text.charAt(end) >= '0' && text.charAt(end) <= '9') {
            end++;
        }
        return end - start == 3 ? add(LogLine.STATUS, text.substring(start, end)) : this;
    }

    LogLine at(LogTimes.Time time, long number) {
        return new LogLine(time.micros(), time.wholeSecond(), number, fields);
    }
}
