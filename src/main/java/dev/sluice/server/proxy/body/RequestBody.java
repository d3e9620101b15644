package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.BodyNeeds;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.llm.LlmCall;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.ProblemException;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds the body attributes that the rules need to a request. It refuses a body that a backend might parse differently.
 */
public final class RequestBody {
    private static final List<String> OUTPUT_BOUNDS = List.of(
            "body.max_tokens",
            "body.max_completion_tokens",
            "body.max_output_tokens",
            "body.generationConfig.maxOutputTokens",
            "body.options.num_predict");
    private static final String CHOICES = "body.n";

    /** The start of a JSON object in any encoding that a server might detect. */
    private static final Pattern LIKE_JSON = Pattern.compile("[\\s\\x00\uFEFF]*+\\{");

    /** A request with its body's attributes. {@code changedBody} is what the backend must get in place of the body, if anything. */
    @SuppressWarnings("ArrayRecordComponent") // These are never compared.
    public record Described(Request request, byte @Nullable [] changedBody) {}

    private final BodyNeeds needs;
    private final List<String> types;
    private final String encoding;
    private final int maxBytes;

    /** The lists have the request's {@code Content-Type} and {@code Content-Encoding} headers. */
    public RequestBody(BodyNeeds needs, List<String> types, List<String> encodings, int maxBytes) {
        this.needs = needs;
        this.types = types;
        this.encoding = encodings.stream()
                .filter(name -> !name.equalsIgnoreCase("identity"))
                .map(CaseFolding::lower)
                .collect(Collectors.joining(","));
        this.maxBytes = maxBytes;
    }

    public boolean isCompressed() {
        return !encoding.isEmpty();
    }

    /**
     * Adds the body's attributes. Throws {@link BadInputException} or {@link ProblemException} if a required field is
     * ambiguous or unreadable. With {@code askUsage}, a streamed chat is changed so that its answer reports its usage.
     */
    public Described addTo(Request request, byte[] sent, boolean askUsage) {
        Set<String> wanted = new HashSet<>(needs.wanted());
        if (needs.tokens()) {
            wanted.addAll(OUTPUT_BOUNDS);
            wanted.addAll(List.of(CHOICES, Request.MODEL));
        }
        Fields fields = new Fields(wanted, needs.required());
        byte[] body = sent;
        LlmCall call = null;
        try {
            body = isCompressed() ? Unpacking.unpack(encoding, sent, maxBytes) : sent;
            call = body == null || body.length == 0 ? null : read(body, fields);
        } catch (BadInputException | ProblemException unreadable) {
            if (!needs.required().isEmpty()) {
                throw unreadable;
            }
        }
        if (body == null && needs.tokens()) {
            // The length that was sent says nothing about this call's tokens.
            throw tooLong();
        } else if (body == null) {
            return addToUnread(request, maxBytes);
        }
        Request known =
                withFields(request.with(Request.MODEL, fields.values().get(Request.MODEL)), needs, fields.values());
        boolean chat = askUsage && requireNonNullElse(request.foldedPath(), "").endsWith("/completions");
        return new Described(
                known.sized(size(body.length, fields.values(), call)),
                call != null && chat ? call.askingForUsage() : null);
    }

    /**
     * Returns a copy of the request with the fields that its body has given, and those of its query. Many servers
     * look for a field in both. Throws {@link BadInputException} if a required one is ambiguous.
     */
    public static Request withFields(Request request, BodyNeeds needs, Map<String, String> ofBody) {
        Map<String, String> values = ofBody;
        String query = request.query();
        if (!query.isEmpty()) {
            Fields both = new Fields(needs.wanted(), needs.required());
            both.values().putAll(ofBody);
            try {
                // Rack 2 also splits a query at a semicolon, and PHP's own server skips further question marks.
                Stream.of(query, query.replace(';', '&'), query.replaceFirst("^\\?+", ""))
                        .distinct()
                        .forEach(reading -> FormBody.read(reading, true, both));
            } catch (BadInputException unreadable) {
                if (!needs.required().isEmpty()) {
                    throw unreadable;
                }
            }
            values = both.values();
        }
        Request known = request.copy();
        for (String attribute : needs.wanted()) {
            known.set(attribute, values.get(attribute));
        }
        return known;
    }

    /** Like {@link #addTo}, for a body that is too long to read. {@code bytes} is a lower bound on its size. */
    public Described addToUnread(Request request, long bytes) {
        if (!needs.required().isEmpty()) {
            throw tooLong();
        }
        return new Described(request.copy().sized(size(bytes, Map.of(), null)), null);
    }

    private ProblemException tooLong() {
        return new ProblemException(413, "The body is longer than " + maxBytes + " bytes");
    }

    /** Collects the fields. If the body is JSON and its tokens matter, this returns the call that it makes. */
    private @Nullable LlmCall read(byte[] body, Fields fields) {
        if (types.size() > 1) {
            throw new BadInputException("Content-Type is sent twice");
        }
        ContentType type = ContentType.parse("Content-Type", types.isEmpty() ? "" : types.get(0));
        type.requireUtf8(() -> ByteBufUtil.isText(Unpooled.wrappedBuffer(body), StandardCharsets.US_ASCII));
        if (type.value().matches("application/([\\w.-]+\\+)?json")) {
            return readJson(checkedUtf8(body), fields);
        } else if (isCompressed()) {
            // A backend that ignores Content-Encoding would find fields in the packed bytes that Sluice has not seen.
            throw new ProblemException(415, "Only a JSON body may be compressed");
        } else if (type.value().equals("application/x-www-form-urlencoded")) {
            String form = new String(checkedUtf8(body), UTF_8);
            FormBody.read(form, type.isUtf8(), fields);
            // curl sends this type by default, and many backends parse JSON whatever the content type says.
            if (LIKE_JSON.matcher(form).lookingAt()) {
                return readJson(body, fields);
            }
        } else if (type.value().equals("multipart/form-data")) {
            if (!Set.of("boundary", "charset").containsAll(type.parameters().keySet())) {
                throw new BadInputException("Content-Type has an unknown parameter");
            }
            MultipartBody.read(new String(body, ISO_8859_1), type.parameters().getOrDefault("boundary", ""), fields);
        } else {
            throw new ProblemException(
                    415, "The body must be JSON, a form or multipart/form-data, and Content-Type must say which");
        }
        return null;
    }

    private @Nullable LlmCall readJson(byte[] body, Fields fields) {
        LlmCall call = needs.tokens() ? new LlmCall(body) : null;
        JsonBody.read(body, fields, call);
        return call;
    }

    private static byte[] checkedUtf8(byte[] body) {
        if (!ByteBufUtil.isText(Unpooled.wrappedBuffer(body), UTF_8)) {
            throw new ProblemException(415, "The body must be in UTF-8");
        }
        return body;
    }

    private Request.Tokens size(long bytes, Map<String, String> values, @Nullable LlmCall call) {
        long bound = OUTPUT_BOUNDS.stream()
                .mapToLong(name -> number(values.get(name)))
                .max()
                .orElseThrow();
        // The size of an uploaded file says nothing about tokens.
        boolean upload =
                types.stream().anyMatch(type -> type.toLowerCase(Locale.ROOT).startsWith("multipart/"));
        long input = call != null ? call.inputTokens() : upload ? LlmCall.TOKENS_PER_FILE : LlmCall.tokensIn(bytes);
        return new Request.Tokens(
                input, bound * Math.max(1, number(values.get(CHOICES))), call != null && call.isBackground());
    }

    private static long number(@Nullable String text) {
        return text != null && text.matches("[1-9]\\d{0,8}") ? Long.parseLong(text) : -1;
    }
}
