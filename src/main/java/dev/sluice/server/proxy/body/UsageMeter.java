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
 * Reads an LLM's usage from a response as it passes, in the shapes of OpenAI and Anthropic. The response may be split anywhere.
 *
 * <p>A parser would keep each string whole, and one string can be an image of many megabytes. So the parser gets only the start of
 * each string, and the rest is merely counted.
 */
public final class UsageMeter {
    private static final ThrottledLog LOG = new ThrottledLog(UsageMeter.class);
    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .build();
    private static final byte[] DATA = "data:".getBytes(UTF_8);

    /** No name that matters is longer than this. */
    private static final int KEPT_OF_STRING = 32;

    /** In an event's line, stands for a field other than {@code data}. */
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

    /** How much of {@code data:} the present line has begun with. */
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
     * Reads the next part of the body, and leaves the buffer as it is. The end of a part is no reason to parse, because
     * the parser overlooks some mistakes if its input is split at them.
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

    /** An event that is not JSON, such as {@code [DONE]}, must not spoil the next one. */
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
            // Whatever cannot be read is left to the estimate.
            parser = null;
        }
    }

    /** The usage that the response has reported. Without that, it is an estimate from the request and from what has been generated. */
    public long tokens(long estimatedInput, boolean ended) {
        parse();
        // A whole answer with no usage and no text belongs to a call that generates nothing, such as counting tokens.
        return ended && !events && parser != null && usage.isEmpty() ? 0 : usage.total(estimatedInput);
    }
}
