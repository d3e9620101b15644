package dev.sluice.server.proxy.llm;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.async.ByteArrayFeeder;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/**
 * Parses JSON values as their bytes arrive, and gives their tokens to a {@link Usage}. A JSON parser would buffer each
 * string whole, and one string can be an image of many megabytes. So the parser gets only the start of each string, and
 * the rest is only counted.
 */
final class JsonScanner {
    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .build();

    /** No name that matters is longer than this. */
    private static final int KEPT_OF_STRING = 32;

    private final Usage usage;
    private final byte[] pending = new byte[512];
    private int pendingBytes;
    private @Nullable JsonParser parser = newParser();
    private byte lastByte = '}';
    private boolean inString;
    private boolean escaped;
    private long stringBytes;

    JsonScanner(Usage usage) {
        this.usage = usage;
    }

    private static JsonParser newParser() {
        try {
            return JSON.createNonBlockingByteArrayParser();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Takes in the next byte, and returns whether the text so far may be JSON. */
    boolean read(byte next) {
        if (!inString) {
            inString = next == '"';
            stringBytes = inString ? 0 : stringBytes;
            add(next);
        } else if (next == '"' && !escaped) {
            inString = false;
            add(next);
            parse();
        } else {
            escaped = !escaped && next == '\\';
            if (++stringBytes <= KEPT_OF_STRING) {
                add(next >= 'A' && next <= 'z' && next != '\\' ? next : (byte) '?');
            }
        }
        return parser != null;
    }

    private void add(byte next) {
        pending[pendingBytes++] = next;
        lastByte = next == ' ' ? lastByte : next;
        if (pendingBytes == pending.length) {
            parse();
        }
    }

    /** Ends a value, and starts afresh if it was not a whole JSON object, as {@code [DONE]} is not. */
    void endValue() {
        parse();
        if (parser == null || inString || !parser.getParsingContext().inRoot() || lastByte != '}') {
            parser = newParser();
            lastByte = '}';
        }
        inString = false;
        escaped = false;
    }

    /** This does not run at the end of each network read, because the parser misses some mistakes if its input is split at them. */
    private void parse() {
        JsonParser json = parser;
        int length = pendingBytes;
        pendingBytes = 0;
        if (json == null || length == 0) {
            return;
        }
        try {
            ((ByteArrayFeeder) json.getNonBlockingInputFeeder()).feedInput(pending, 0, length);
            while (json.nextToken() != JsonToken.NOT_AVAILABLE) {
                usage.onToken(json, stringBytes);
            }
        } catch (IOException notJson) {
            // The answer then counts as one without usage.
            parser = null;
        }
    }
}
