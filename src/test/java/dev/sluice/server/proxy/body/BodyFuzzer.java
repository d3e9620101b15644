package dev.sluice.server.proxy.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.engine.BodyNeeds;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.http.Problem;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.ProblemException;
import io.airlift.compress.zstd.ZstdCompressor;
import io.airlift.compress.zstd.ZstdDecompressor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.InflaterInputStream;

/**
 * A body gives the field that a plain parser finds in it, or is refused as the client's mistake. The input's first line is the
 * content type. If that line names a compression instead, the body is JSON.
 */
public final class BodyFuzzer implements Fuzzer {
    private static final String NAME = "body.name";
    private static final Set<String> FIELDS = Set.of(NAME, "body.user.id");
    private static final String JSON = "application/json";
    private static final String FORM = "application/x-www-form-urlencoded";
    private static final String MULTIPART = "multipart/form-data; boundary=b";
    private static final List<String> ENCODINGS = List.of("gzip", "deflate", "zstd");
    private static final int MAX_BYTES = 8 * 1024;
    private static final Request CHAT = Request.EMPTY.with(Request.PATH, "/v1/chat/completions");
    private static final ObjectMapper MAPPER = new ObjectMapper();
    private static final Pattern NAMED_PART =
            Pattern.compile("(?is)\r\ncontent-disposition: *form-data; *name=\"?name\"?(?=\r\n).*?\r\n\r\n(.*)");

    @Override
    public List<String> seeds() {
        Stream<String> foreign = Fuzzer.foreignTexts()
                .flatMap(text -> Stream.of(
                        "application/json\n{" + ("\"" + text.substring(0, 256) + "\": 1, ").repeat(30)
                                + "\"name\": \"a\"}",
                        "application/json\n{\"" + text + "\": 1}",
                        "application/x-www-form-urlencoded\n" + text.substring(0, 600) + "=1&name="
                                + text.substring(0, 600)));
        String chat = "{\"name\": \"ana\", \"stream\": true, \"messages\": ["
                + "{\"content\": \"a few words\"}, ".repeat(9) + "{}]}";
        String varied = IntStream.range(0, 400)
                .mapToObj(i -> "" + i * i)
                .collect(Collectors.joining(",", "{\"list\": [", "]}"));
        Stream<String> packed = ENCODINGS.stream()
                .flatMap(encoding -> Stream.of(chat, varied, " ".repeat(MAX_BYTES + 1))
                        .map(text -> encoding + "\n" + new String(pack(encoding, text.getBytes(UTF_8)), ISO_8859_1)));
        Stream<String> toPack =
                ENCODINGS.stream().flatMap(encoding -> Stream.of(encoding + "\n" + chat, encoding + "\n" + varied));
        return Stream.concat(
                        Stream.of(foreign, packed, toPack).flatMap(seeds -> seeds),
                        Stream.of(
                                "application/vnd.api+json; charset=latin1\n{\"NAME\": true, \"user\": {\"id\": null}, \"background\": 1}",
                                "application/json\n{\"Stream_Options\": {\"INCLUDE_USAGE\": 0, \"a\": 1} , \"stream\": 1, \"source\": {\"data\": \"A\"}}",
                                "application/json\n{\"model\": \"m\", \"generationConfig\": {\"maxOutputTokens\": 5}, \"options\": {\"num_predict\": 7}}",
                                FORM + "\n{\"name\": \"a\", \"stream\": true}",
                                // This frame's header has no window, and a negative size.
                                "zstd\n(\265/\375\340" + "\377".repeat(8),
                                FORM + "; charset=iso-8859-1\nn%61me=a;b&user_id=%E9&name=a;b",
                                MULTIPART
                                        + "\n--b\r\nContent-Disposition: form-data; name=f; filename*=utf-8''a\r\n\r\nx\r\n"
                                        + "--b\r\nContent-Disposition: form-data; name=name\r\nContent-Transfer-Encoding: 8bit\r\n\r\nana\r\n--b--",
                                "application/json; charset=\"utf-8\"\n{\"name\": \"a\\n\", \"user\": {\"id\": 1.5e3}, \"max_tokens\": 9, \"n\": 2, \"list\": [{}]}",
                                "application/json\n{\"stream\": true, \"stream_options\": {\"include_usage\": false}, \"images\": [\"A\"], \"url\": \"data:\"}",
                                "application/x-www-form-urlencoded\nname=a+%C3%A9&user[id]=1&user.id=1",
                                "multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; name=\"name\"\r\nContent-Type: text/plain\r\n\r\nana\r\n--b--\r\n"))
                .toList();
    }

    @Override
    public void accept(byte[] input) {
        String[] parts = new String(input, ISO_8859_1).split("\n", 2);
        byte[] body = parts[parts.length - 1].getBytes(ISO_8859_1);
        if (ENCODINGS.contains(parts[0])) {
            compressionChangesNothing(parts[0], body);
            return;
        }
        RequestBody.Described read = read(parts[0], List.of(), body);
        if (read != null) {
            assertThat(read.request().tokens().input()).isBetween(0L, 1_000L * input.length);
            String found = requireNonNullElse(read.request().get(NAME), "");
            for (String value : namesIn(parts[0], body)) {
                assertThat(found).isEqualTo(value.isBlank() ? "" : value);
            }
            if (parts[0].startsWith(JSON) && tree(body) instanceof ObjectNode call) {
                onlyTheUsageIsAskedFor(call, read.changedBody());
            }
        }
        if (body.length <= 200) {
            aValueSurvivesEachFormat(new String(body, UTF_8));
        }
    }

    /** Returns null if the body is refused. */
    private static RequestBody.Described read(String type, List<String> encodings, byte[] body) {
        try {
            return new RequestBody(new BodyNeeds(FIELDS, FIELDS, true), List.of(type), encodings, MAX_BYTES)
                    .addTo(CHAT, body, true);
        } catch (BadInputException | ProblemException refused) {
            assertThat(Problem.of(refused).status()).isIn(400, 413, 415);
            return null;
        }
    }

    /** Every text that a plain parser would take for the field {@code name}. */
    private static List<String> namesIn(String type, byte[] body) {
        String text = new String(body, UTF_8);
        if (type.startsWith(JSON)) {
            return tree(body).properties().stream()
                    .filter(field -> field.getKey().equalsIgnoreCase("name")
                            && field.getValue().isTextual())
                    .map(field -> field.getValue().textValue())
                    .toList();
        } else if (type.equals(FORM) || type.startsWith(FORM + ";")) {
            return Stream.of(text.split("&", -1))
                    .filter(pair -> pair.matches("(?is)n(a|%61)me=.*"))
                    .map(pair -> URLDecoder.decode(pair.substring(pair.indexOf('=') + 1), UTF_8))
                    .toList();
        } else if (type.equals(MULTIPART)) {
            return Stream.of(("\r\n" + text).split("\r\n--b", -1))
                    .map(NAMED_PART::matcher)
                    .filter(Matcher::matches)
                    .map(part -> part.group(1))
                    .toList();
        }
        return List.of();
    }

    private static JsonNode tree(byte[] json) {
        return assertDoesNotThrow(() -> MAPPER.readTree(json));
    }

    private static void onlyTheUsageIsAskedFor(ObjectNode sent, byte[] changedBody) {
        ObjectNode forwarded = changedBody == null ? sent : (ObjectNode) tree(changedBody);
        if (changedBody != null || sent.path("stream").booleanValue()) {
            assertThat(forwarded.at("/stream_options/include_usage").booleanValue())
                    .isTrue();
        }
        if (changedBody != null) {
            // The change itself can make long options too long.
            if (changedBody.length < 4_096) {
                assertThat(read(JSON, List.of(), changedBody).changedBody()).isNull();
            }
            for (ObjectNode call : List.of(sent, forwarded)) {
                call.properties()
                        .removeIf(field -> CaseFolding.fold(field.getKey()).equals("stream_options"));
            }
            assertThat(forwarded).isEqualTo(sent);
        }
    }

    private static void aValueSurvivesEachFormat(String text) {
        String value = "a" + text.replaceAll("[\\p{Cc}\uFFFD-]", "");
        String pair = "name=" + URLEncoder.encode(value, UTF_8);
        Map.of(
                        JSON,
                        MAPPER.createObjectNode().put("name", value).toString(),
                        FORM,
                        pair,
                        MULTIPART,
                        "--b\r\nContent-Disposition: form-data; name=name\r\n\r\n" + value + "\r\n--b--")
                .forEach((type, body) -> assertThat(read(type, List.of(), body.getBytes(UTF_8))
                                .request()
                                .get(NAME))
                        .isEqualTo(value));
        RequestBody.Described withQuery = new RequestBody(
                        new BodyNeeds(FIELDS, FIELDS, false), List.of(JSON), List.of(), MAX_BYTES)
                .addTo(Request.EMPTY.with(Request.PATH, "/?" + pair), "{}".getBytes(UTF_8), false);
        assertThat(withQuery.request().get(NAME)).isEqualTo(value);
    }

    /** The bytes are tried as a body that is still to be packed, and as one that already is. */
    private static void compressionChangesNothing(String encoding, byte[] bytes) {
        assertThat(summary(read(JSON, List.of(encoding), pack(encoding, bytes))))
                .isEqualTo(summary(read(JSON, List.of(), bytes)));
        RequestBody.Described read = read(JSON, List.of(encoding), bytes);
        if (read != null && bytes.length > 0) {
            byte[] unpacked = assertDoesNotThrow(() -> unpack(encoding, bytes));
            assertThat(summary(read)).isEqualTo(summary(read(JSON, List.of(), unpacked)));
        }
    }

    private static List<Object> summary(RequestBody.Described read) {
        return read == null
                ? List.of()
                : Arrays.asList(read.request().get(NAME), read.request().tokens(), Arrays.hashCode(read.changedBody()));
    }

    private static byte[] pack(String encoding, byte[] plain) {
        if (encoding.equals("zstd")) {
            ZstdCompressor zstd = new ZstdCompressor();
            byte[] room = new byte[zstd.maxCompressedLength(plain.length)];
            return Arrays.copyOf(room, zstd.compress(plain, 0, plain.length, room, 0, room.length));
        }
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out =
                encoding.equals("gzip") ? new GZIPOutputStream(packed) : new DeflaterOutputStream(packed)) {
            out.write(plain);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return packed.toByteArray();
    }

    /** This fails for a body that unpacks past the limit. */
    private static byte[] unpack(String encoding, byte[] packed) throws IOException {
        if (encoding.equals("zstd")) {
            byte[] room = new byte[MAX_BYTES];
            return Arrays.copyOf(
                    room, new ZstdDecompressor().decompress(packed, 0, packed.length, room, 0, room.length));
        }
        InputStream bytes = new ByteArrayInputStream(packed);
        try (InputStream in = encoding.equals("gzip") ? new GZIPInputStream(bytes) : new InflaterInputStream(bytes)) {
            byte[] plain = in.readAllBytes();
            assertThat(plain.length).isLessThanOrEqualTo(MAX_BYTES);
            return plain;
        }
    }
}
