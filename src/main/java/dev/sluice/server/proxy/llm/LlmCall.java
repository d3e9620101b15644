package dev.sluice.server.proxy.llm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.rules.override.StrictJson;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.text.BadInputException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Follows the JSON of a request to an LLM as it is parsed, to estimate its input and to learn how it will be answered. */
public final class LlmCall {
    /** A token is about this many bytes of English text. */
    private static final int BYTES_PER_TOKEN = 4;

    /** The length of an image, a sound or a file says little about its tokens, so each is taken for this many. */
    public static final long TOKENS_PER_FILE = 1_000;

    /** The fields in which OpenAI takes a URL, which may have the file in it. */
    private static final Set<String> URLS = Set.of("url", "image_url");

    /** The objects whose {@code data} is a file, at Anthropic, OpenAI and Gemini. */
    private static final Set<String> SOURCES = Set.of("source", "input_audio", "inlineData", "inline_data");

    private static final byte[] DATA_URL = "\"data:".getBytes(UTF_8);
    private static final String OPTIONS = "stream_options";
    private static final String INCLUDE_USAGE = "include_usage";
    private static final int MAX_OPTIONS_BYTES = 4_096;

    private final byte[] body;
    private long files;
    private long fileBytes;
    private int fileStart = -1;

    /** The top-level field that is being read. It is folded, because some servers ignore the case of names. */
    private String field = "";

    private boolean streams;
    private boolean background;
    private int firstField = -1;
    private int optionsSent;
    private int optionsStart = -1;
    private int optionsEnd = -1;

    public LlmCall(byte[] body) {
        this.body = body;
    }

    public static long tokensIn(long bytes) {
        return (bytes + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN;
    }

    /** Takes in the parser's current token. Call it for every token of the body. */
    public void onToken(JsonParser json) throws IOException {
        JsonToken token = json.currentToken();
        JsonStreamContext place = json.getParsingContext();
        if (fileStart >= 0) {
            fileBytes += offset(json) - fileStart;
            fileStart = -1;
        }
        if (token == JsonToken.FIELD_NAME ? place.getNestingDepth() == 1 : place.inRoot()) {
            beginField(token == JsonToken.FIELD_NAME ? CaseFolding.fold(json.currentName()) : "", json);
        } else if (token == JsonToken.VALUE_STRING && isFile(place, json)) {
            files++;
            fileStart = offset(json);
        } else if (place.getNestingDepth() == 1 && token != JsonToken.VALUE_FALSE && token != JsonToken.VALUE_NULL) {
            // Some servers take 1 or "true" for true.
            streams |= field.equals("stream");
            background |= field.equals("background");
        }
    }

    private void beginField(String name, JsonParser json) {
        firstField = field.isEmpty() && firstField < 0 ? offset(json) : firstField;
        optionsEnd = field.equals(OPTIONS) ? offset(json) : optionsEnd;
        field = name;
        if (name.equals(OPTIONS)) {
            optionsSent++;
            optionsStart = offset(json);
        }
    }

    /** Where the current token begins. It is negative if the body is not in UTF-8. */
    private static int offset(JsonParser json) {
        return (int) json.currentTokenLocation().getByteOffset();
    }

    private boolean isFile(JsonStreamContext place, JsonParser json) {
        String name = requireNonNullElse(place.getCurrentName(), "");
        String outer =
                place.inRoot() ? "" : requireNonNullElse(place.getParent().getCurrentName(), "");
        if (URLS.contains(name)) {
            int start = offset(json);
            return start >= 0
                    && Arrays.equals(
                            body, start, Math.min(body.length, start + DATA_URL.length), DATA_URL, 0, DATA_URL.length);
        }
        return name.equals("file_data")
                || (name.equals("data") && SOURCES.contains(outer))
                || (place.inArray() && outer.equals("images"));
    }

    public long inputTokens() {
        return tokensIn(body.length - fileBytes) + files * TOKENS_PER_FILE;
    }

    public boolean isBackground() {
        return background;
    }

    /**
     * Returns the body of a streamed chat with {@code stream_options.include_usage} turned on, or null if it needs no
     * change. All other bytes stay as they are. Throws {@link BadInputException} if servers could read the result in
     * different ways.
     */
    public byte @Nullable [] askingForUsage() {
        if (!streams) {
            return null;
        } else if (firstField < 0 || optionsSent > 1 || optionsEnd - optionsStart > MAX_OPTIONS_BYTES) {
            throw new BadInputException("A streamed call must be in UTF-8, and have one short stream_options at most");
        } else if (optionsSent == 0) {
            return replace(firstField, firstField, StrictJson.JSON.createObjectNode(), ",");
        }
        String text = new String(body, optionsStart, optionsEnd - optionsStart, UTF_8).strip();
        String comma = text.endsWith(",") ? "," : "";
        JsonNode sent = StrictJson.body(("{" + text.substring(0, text.length() - comma.length()) + "}").getBytes(UTF_8))
                .path(OPTIONS);
        ObjectNode options = sent instanceof ObjectNode object ? object : StrictJson.JSON.createObjectNode();
        boolean asked = options.path(INCLUDE_USAGE).booleanValue();
        boolean misspelt = options.properties()
                .removeIf(option -> !option.getKey().equals(INCLUDE_USAGE)
                        && CaseFolding.fold(option.getKey()).equals(INCLUDE_USAGE));
        return asked && !misspelt ? null : replace(optionsStart, optionsEnd, options, comma);
    }

    private byte[] replace(int start, int end, ObjectNode options, String comma) {
        byte[] text = ("\"" + OPTIONS + "\":" + options.put(INCLUDE_USAGE, true) + comma).getBytes(UTF_8);
        return ByteBuffer.allocate(body.length - (end - start) + text.length)
                .put(body, 0, start)
                .put(text)
                .put(body, end, body.length - end)
                .array();
    }
}
