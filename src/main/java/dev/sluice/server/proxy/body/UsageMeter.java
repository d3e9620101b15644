package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.async.ByteArrayFeeder;
import dev.sluice.support.tasks.ThrottledLog;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Reads an LLM's token usage from a response as it streams through, in OpenAI's or Anthropic's format. The response may
 * be split at any byte.
 *
 * <p>A JSON parser would buffer each string whole, and one string can be an image of many megabytes. So the parser gets
 * only the start of each string, and the rest is only counted.
 */
public final class UsageMeter {
    private static final ThrottledLog LOG = new ThrottledLog(UsageMeter.class);
    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .build();
    private static final byte[] DATA = "data:".getBytes(UTF_8);

    /** No name that matters is longer than this. */
    private static final int KEPT_OF_STRING = 32;

    /** The value of {@link #matched} on an event-stream line whose field is not {@code data}. */
    private static final int OTHER_FIELD = -1;

    private final Usage usage = new Usage();
    private final boolean events;
    private final byte[] pending = new byte[512];
    private int pendingBytes;
    private @Nullable JsonParser parser = newParser();
    private byte lastJsonByte = '}';
    private boolean inString;
    private boolean escaped;
    private long stringBytes;

    /** How many bytes of {@code data:} the current line has matched so far. */
    private int matched;

    private boolean afterReturn;

    /** The arguments are the response's headers of these names. */
    public UsageMeter(@Nullable String contentType, @Nullable String contentEncoding) {
        events = contentType != null && contentType.toLowerCase(Locale.ROOT).startsWith("text/event-stream");
        if (contentEncoding != null && !contentEncoding.equalsIgnoreCase("identity")) {
            LOG.warn(() ->
                    "The backend compressed a response although it was asked not to, so its tokens are estimated");
        }
    }

    private static JsonParser newParser() {
        try {
            return JSON.createNonBlockingByteArrayParser();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Reads the next part of the body without consuming the buffer. It deliberately does not parse at the end of each
     * part, because the parser misses some syntax errors if its input is split at them.
     */
    public void read(ByteBuf part) {
        if (events || parser != null) {
            part.forEachByte(events ? this::onEventByte : this::onJsonByte);
        }
    }

    private boolean onEventByte(byte next) {
        boolean endsPair = afterReturn && next == '\n';
        afterReturn = next == '\r';
        if (endsPair) {
            return true;
        } else if (next == '\r' || next == '\n') {
            if (matched == 0) {
                endEvent();
            }
            matched = 0;
        } else if (matched == DATA.length) {
            return onJsonByte(next);
        } else {
            matched = matched != OTHER_FIELD && DATA[matched] == next ? matched + 1 : OTHER_FIELD;
        }
        return true;
    }

    /** Ends an event, and resets the parser if the event was not valid JSON, such as {@code [DONE]}. */
    private void endEvent() {
        parse();
        if (parser == null || inString || !parser.getParsingContext().inRoot() || lastJsonByte != '}') {
            parser = newParser();
            lastJsonByte = '}';
        }
        inString = false;
        escaped = false;
    }

    private boolean onJsonByte(byte next) {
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
                add(next == '_' || (next >= 'a' && next <= 'z') ? next : (byte) '?');
            }
        }
        return true;
    }

    private void add(byte next) {
        pending[pendingBytes++] = next;
        lastJsonByte = next == ' ' ? lastJsonByte : next;
        if (pendingBytes == pending.length) {
            parse();
        }
    }

    private void parse() {
        JsonParser json = parser;
        int length = pendingBytes;
        pendingBytes = 0;
        if (json == null || length == 0) {
            return;
        }
        try {
            ((ByteArrayFeeder) json.getNonBlockingInputFeeder()).feedInput(pending, 0, length);
            for (JsonToken token; (token = json.nextToken()) != JsonToken.NOT_AVAILABLE; ) {
                if (token == JsonToken.VALUE_NUMBER_INT) {
                    usage.onNumber(json);
                } else if (token == JsonToken.VALUE_STRING) {
                    usage.onString(json.getParsingContext(), stringBytes, events);
                }
            }
        } catch (IOException notJson) {
            // Stop parsing, and fall back on the estimate.
            parser = null;
        }
    }

    /** Returns the reported token usage, or else an estimate from the request and the generated text. */
    public long tokens(long estimatedInput, boolean ended) {
        parse();
        // A complete response with no usage and no text is from a call that generates nothing, such as a token count.
        return ended && !events && parser != null && usage.isEmpty() ? 0 : usage.total(estimatedInput);
    }
}
