package dev.sluice.server.proxy.llm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.TokenUsage;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Reads an LLM's usage from a response as it streams through. The response is JSON, a JSON list, JSON lines or
 * server-sent events, and may be split at any byte.
 */
public final class UsageMeter {
    private static final byte[] DATA = "data:".getBytes(UTF_8);
    private static final byte[] NOTHING = {};

    /** The value of {@link #matched} on a line whose field is not {@code data}. */
    private static final int OTHER_FIELD = -1;

    /** An event that has only usage is shorter than this, so no more of an unfinished event is held back. */
    private static final int MAX_HELD_BYTES = 4_096;

    private final boolean events;
    private final boolean hidesUsage;
    private final Usage usage;
    private final JsonScanner json;

    /** How many bytes of {@code data:} the current line has matched so far. */
    private int matched;

    private boolean afterReturn;
    private boolean atEndOfEvent;
    private boolean wasOnlyUsage;
    private byte[] held = NOTHING;
    private boolean partlyPassedOn;

    /** If Sluice has {@code asked} for the usage on the client's behalf, the event that has it is kept from the client. */
    public UsageMeter(@Nullable String contentType, boolean asked) {
        events = contentType != null && contentType.toLowerCase(Locale.ROOT).startsWith("text/event-stream");
        hidesUsage = events && asked;
        usage = new Usage(events);
        json = new JsonScanner(usage);
    }

    /** Whether the client may get fewer bytes than the backend sends. */
    public boolean hidesUsage() {
        return hidesUsage;
    }

    /** Reads the next part of the body, and returns the bytes for the client. Unless it hides the usage, they are the part itself. */
    public ByteBuf read(ByteBuf part, boolean last) {
        if (hidesUsage) {
            return withoutUsage(part, last);
        }
        part.forEachByte(events ? this::readOn : json::read);
        return part;
    }

    private boolean readOn(byte next) {
        staysInEvent(next);
        return true;
    }

    /** A client can use only whole events, so holding back the start of one delays nothing. */
    private ByteBuf withoutUsage(ByteBuf part, boolean last) {
        ByteBuf kept = part.alloc().buffer(held.length + part.readableBytes()).writeBytes(held);
        int eventStart = 0;
        for (int from = part.readerIndex(), to; from < part.writerIndex(); from = to) {
            int end = part.forEachByte(from, part.writerIndex() - from, this::staysInEvent);
            to = end < 0 ? part.writerIndex() : end + 1;
            kept.writeBytes(part, from, to - from);
            if (end >= 0) {
                wasOnlyUsage &= !partlyPassedOn;
                eventStart = wasOnlyUsage ? eventStart : kept.writerIndex();
                kept.writerIndex(eventStart);
                partlyPassedOn = false;
            }
        }
        int unfinished = kept.writerIndex() - eventStart;
        partlyPassedOn |= last || unfinished > MAX_HELD_BYTES;
        held = partlyPassedOn || unfinished == 0 ? NOTHING : ByteBufUtil.getBytes(kept, eventStart, unfinished);
        return kept.writerIndex(kept.writerIndex() - held.length);
    }

    /** Takes in a byte of the events. Returns false if it is the line break, or a part of the line break, that ends one. */
    private boolean staysInEvent(byte next) {
        boolean endsPair = afterReturn && next == '\n';
        afterReturn = next == '\r';
        if (endsPair) {
            return !atEndOfEvent;
        }
        boolean endsLine = next == '\r' || next == '\n';
        atEndOfEvent = endsLine && matched == 0;
        if (atEndOfEvent) {
            json.endValue();
            wasOnlyUsage = usage.endEvent();
        } else if (endsLine) {
            matched = 0;
        } else if (matched == DATA.length) {
            json.read(next);
        } else {
            matched = matched != OTHER_FIELD && DATA[matched] == next ? matched + 1 : OTHER_FIELD;
        }
        return !atEndOfEvent;
    }

    /** Call this once, when the response has {@code ended} or has been cut short. */
    public Measured finish(long estimatedInput, boolean ended) {
        json.endValue();
        return usage.measured(estimatedInput, ended);
    }

    /**
     * The usage of a response.
     *
     * @param reported whether the provider gave the figures. Otherwise they are counted from the text.
     * @param empty whether the response had neither figures nor generated text
     * @param failed whether the provider broke it off with an error
     */
    public record Measured(TokenUsage tokens, boolean reported, boolean empty, boolean failed) {}
}
