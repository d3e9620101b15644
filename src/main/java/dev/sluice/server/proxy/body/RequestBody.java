package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.BodyNeeds;
import dev.sluice.http.ProblemException;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Adds the body attributes that the rules need to a request. It refuses a body that a backend might parse differently.
 */
public final class RequestBody {
    /** An LLM's token is about this many bytes of English text. */
    static final int BYTES_PER_TOKEN = 4;

    private static final List<String> OUTPUT_BOUNDS =
            List.of("body.max_tokens", "body.max_completion_tokens", "body.max_output_tokens");
    private static final String CHOICES = "body.n";

    /** The start of a JSON object in any encoding that a server might detect. */
    private static final Pattern LIKE_JSON = Pattern.compile("[\\s\\x00\uFEFF]*+\\{");

    private final BodyNeeds needs;
    private final List<String> types;
    private final List<String> encodings;

    /** The lists have the request's {@code Content-Type} and {@code Content-Encoding} headers. */
    public RequestBody(BodyNeeds needs, List<String> types, List<String> encodings) {
        this.needs = needs;
        this.types = types;
        this.encodings = encodings;
    }

    /**
     * Adds the body's attributes. Throws {@link BadInputException} or {@link ProblemException} if a required field is
     * ambiguous or unreadable.
     */
    public Request addTo(Request request, byte[] body) {
        Set<String> wanted = new HashSet<>(needs.wanted());
        if (needs.tokens()) {
            wanted.addAll(OUTPUT_BOUNDS);
            wanted.add(CHOICES);
        }
        Fields fields = new Fields(wanted, needs.required());
        try {
            if (body.length > 0) {
                read(body, fields);
            }
        } catch (BadInputException | ProblemException unreadable) {
            if (!needs.required().isEmpty()) {
                throw unreadable;
            }
        }
        Request known = request.copy();
        needs.wanted().forEach(attribute -> known.set(attribute, fields.values().get(attribute)));
        return known.sized(size(body.length, fields.values()));
    }

    /** Like {@link #addTo}, for a body that is too long to read. {@code bytes} is a lower bound on its size. */
    public Request addToUnread(Request request, long bytes, long maxBytes) {
        if (!needs.required().isEmpty()) {
            throw new ProblemException(413, "The body is longer than " + maxBytes + " bytes");
        }
        return request.copy().sized(size(bytes, Map.of()));
    }

    private void read(byte[] body, Fields fields) {
        if (types.size() > 1) {
            throw new BadInputException("Content-Type is sent twice");
        } else if (!encodings.stream().allMatch("identity"::equalsIgnoreCase)) {
            throw new ProblemException(415, "The body must not be compressed");
        }
        ContentType type = ContentType.parse("Content-Type", types.isEmpty() ? "" : types.get(0));
        type.requireUtf8();
        if (type.value().matches("application/([\\w.-]+\\+)?json")) {
            JsonBody.read(checkedUtf8(body), fields);
        } else if (type.value().equals("application/x-www-form-urlencoded")) {
            String form = new String(checkedUtf8(body), UTF_8);
            FormBody.read(form, fields);
            // curl sends this type by default, and many backends parse JSON whatever the content type says.
            if (LIKE_JSON.matcher(form).lookingAt()) {
                JsonBody.read(body, fields);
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
    }

    private static byte[] checkedUtf8(byte[] body) {
        if (!ByteBufUtil.isText(Unpooled.wrappedBuffer(body), UTF_8)) {
            throw new ProblemException(415, "The body must be in UTF-8");
        }
        return body;
    }

    private Request.Tokens size(long bytes, Map<String, String> values) {
        long bound = OUTPUT_BOUNDS.stream()
                .mapToLong(name -> number(values.get(name)))
                .max()
                .orElseThrow();
        // The size of an uploaded file says nothing about tokens.
        boolean upload =
                types.stream().anyMatch(type -> type.toLowerCase(Locale.ROOT).startsWith("multipart/"));
        return new Request.Tokens(upload ? 0 : tokensIn(bytes), bound * Math.max(1, number(values.get(CHOICES))));
    }

    static long tokensIn(long bytes) {
        return (bytes + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN;
    }

    private static long number(@Nullable String text) {
        return text != null && text.matches("[1-9]\\d{0,8}") ? Long.parseLong(text) : -1;
    }
}
