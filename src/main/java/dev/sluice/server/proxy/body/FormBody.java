package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http.QueryStringDecoder;
import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds fields in a query, or in a body of the type {@code application/x-www-form-urlencoded}. */
final class FormBody {
    private static final Pattern PAIR = Pattern.compile("(?=[^&])([^&=]*+)=?+([^&]*+)");

    private FormBody() {}

    /**
     * Splits the form here, because Netty's form decoder stops at a {@code #} and servers do not. Unless the form is in
     * UTF-8, a value must be ASCII, because servers disagree on which charset its escapes have.
     */
    static void read(String body, boolean utf8, Fields fields) {
        for (Matcher pair = PAIR.matcher(body); pair.find(); ) {
            fields.addFormField(pair.group(1), () -> decode(pair.group(2), utf8));
        }
    }

    /** Decodes a value, or returns null if it has a broken escape, because servers repair those in different ways. */
    private static @Nullable String decode(String value, boolean utf8) {
        try {
            String text = QueryStringDecoder.decodeComponent(value, utf8 ? UTF_8 : StandardCharsets.US_ASCII);
            return text.indexOf('\uFFFD') < 0 ? text : null;
        } catch (IllegalArgumentException brokenEscape) {
            return null;
        }
    }
}
