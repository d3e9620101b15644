package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.ProblemException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds fields in a {@code multipart/form-data} body. Only strictly well-formed bodies are accepted. Every parser,
 * including Netty's, is lenient in its own ways, and a client could exploit the differences to show Sluice and the
 * backend different fields.
 */
final class MultipartBody {
    private static final int MAX_HEAD_BYTES = 8 * 1024;
    private static final Pattern BOUNDARY = Pattern.compile("[\\w'()+./:=?-]{1,70}");

    /** PHP takes a single quote for the start of a quoted value, wherever it is outside double quotes. */
    private static final Pattern PLAIN_QUOTING = Pattern.compile("(?i)(?:filename\\*=utf-8''|\"[^\"]*+\"|[^\"'])*+");

    /** Rack searches a part's whole head for these, and finds them inside any value. */
    private static final Pattern LIKE_A_NAME = Pattern.compile("(?i)content-(?:disposition|id)\\s*+:|;\\s*+name\\s*+=");

    private static final Pattern HEADER = Pattern.compile("([\\w-]+):[ \\t]*([^\\x00-\\x1f]*)");

    private MultipartBody() {}

    /** Reads a body that was decoded as ISO-8859-1, so that each character is one byte. */
    static void read(String body, String boundary, Fields fields) {
        String delimiter = "--" + boundary;
        require(BOUNDARY.matcher(boundary).matches() && body.startsWith(delimiter));
        int start = delimiter.length();
        while (!body.startsWith("--", start)) {
            // Some parsers end a part at a delimiter even in the middle of a line.
            int next = body.indexOf(delimiter, start);
            int blank = body.indexOf("\r\n\r\n", start);
            require(body.startsWith("\r\n", start)
                    && body.startsWith("\r\n", next - 2)
                    && blank > start
                    && blank + 4 <= next - 2
                    && blank - start <= MAX_HEAD_BYTES);
            readPart(headers(body.substring(start + 2, blank)), () -> body.substring(blank + 4, next - 2), fields);
            start = next + delimiter.length();
        }
        require(body.substring(start + 2).isBlank());
    }

    private static Map<String, String> headers(String head) {
        require(LIKE_A_NAME.matcher(head).results().count() == 2);
        Map<String, String> headers = new HashMap<>();
        for (String line : head.split("\r\n", -1)) {
            Matcher header = HEADER.matcher(line);
            require(header.matches()
                    && headers.put(
                                    header.group(1).toLowerCase(Locale.ROOT),
                                    header.group(2).strip())
                            == null);
        }
        return headers;
    }

    private static void readPart(Map<String, String> headers, Supplier<String> content, Fields fields) {
        require(PLAIN_QUOTING
                .matcher(headers.getOrDefault("content-disposition", ""))
                .matches());
        ContentType disposition =
                ContentType.parse("Content-Disposition", headers.getOrDefault("content-disposition", ""));
        String name = disposition.parameters().get("name");
        require(disposition.value().equals("form-data") && name != null);
        fields.addFormField(utf8(requireNonNull(name)), () -> {
            ContentType.parse("Content-Type", headers.getOrDefault("content-type", ""))
                    .requireUtf8(() -> CaseFolding.isAscii(content.get()));
            if (!headers.getOrDefault("content-transfer-encoding", "8bit").matches("(?i)[78]bit|binary")) {
                throw new ProblemException(415, "A field of the body must not be encoded");
            }
            String text = disposition.parameters().size() > 1 ? null : utf8(content.get());
            return text == null || text.indexOf('\uFFFD') >= 0 ? null : text;
        });
    }

    private static String utf8(String bytes) {
        return new String(bytes.getBytes(ISO_8859_1), UTF_8);
    }

    private static void require(boolean regular) {
        if (!regular) {
            throw new BadInputException("The body is not valid multipart/form-data");
        }
    }
}
