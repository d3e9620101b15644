package dev.sluice.server.decision;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.function.BiPredicate;

/** Reads a request from its JSON form, that of {@code POST /v1/check}. A null field is an absent one. */
public final class RequestJson {
    private static final int MAX_NAME_BYTES = 256;
    // Callers choose the field names and the parser caches thousands of them, so cap their length and do not intern
    // them.
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNameLength(MAX_NAME_BYTES)
                    .build())
            .build();

    private RequestJson() {}

    /** Throws {@link BadInputException} for anything but a well-formed request. */
    public static Request read(byte[] json) {
        return read(json, (field, value) -> false);
    }

    /** Reads a request, and passes each unknown scalar field to {@code extra}, which returns whether it accepts it. */
    public static Request read(byte[] json, BiPredicate<String, String> extra) {
        try (JsonParser parser = JSON.createParser(json)) {
            Request request = new Request();
            Set<String> given = new HashSet<>();
            JsonToken first = parser.nextToken();
            if (first == null) {
                return request;
            } else if (first != JsonToken.START_OBJECT) {
                throw new BadInputException("Expected a JSON object");
            }
            for (String field; (field = parser.nextFieldName()) != null; ) {
                JsonToken value = parser.nextToken();
                if (!readField(field, parser, request, given)
                        && !(value.isScalarValue() && extra.test(field, parser.getText()))) {
                    throw new BadInputException(
                            "Unknown field " + Words.quote(field) + "; put your own under \"attributes\"");
                }
            }
            if (parser.nextToken() != null) {
                throw new BadInputException("Expected nothing after the JSON object");
            }
            return request;
        } catch (StreamConstraintsException e) {
            throw new BadInputException(
                    "A field's name is longer than " + MAX_NAME_BYTES + " bytes, or a number is far too long");
        } catch (JsonProcessingException e) {
            // Do not pass on the parser's message, because it can quote the input, which may contain secrets.
            String cause = String.valueOf(e.getOriginalMessage()).startsWith("Duplicate")
                    ? "A field is repeated"
                    : "Malformed JSON";
            throw new BadInputException(
                    e.getLocation() == null
                            ? cause
                            : cause + " near column " + e.getLocation().getColumnNr());
        } catch (IOException e) {
            throw new BadInputException("Malformed JSON");
        }
    }

    private static boolean readField(String field, JsonParser parser, Request request, Set<String> given)
            throws IOException {
        boolean absent = parser.currentToken() == JsonToken.VALUE_NULL;
        switch (field) {
            case Request.CLIENT, Request.IP, Request.METHOD, Request.PATH, Request.HOST, Request.API, Request.TIER ->
                readAttribute(field, parser, request, given);
            case "cost" -> {
                if (!absent) {
                    request.costing(cost(parser));
                }
            }
            case "mode" -> request.in(absent ? Mode.CONSUME : Words.parse(field, parser.getText(), Mode.values()));
            case "attributes" -> {
                if (!absent) {
                    expect(parser, JsonToken.START_OBJECT, "attributes must be an object");
                    for (String name; (name = parser.nextFieldName()) != null; ) {
                        parser.nextToken();
                        readAttribute(name, parser, request, given);
                    }
                }
            }
            case "rules" -> {
                if (!absent) {
                    request.onlyRules(names(parser));
                }
            }
            default -> {
                return false;
            }
        }
        return true;
    }

    private static void readAttribute(String name, JsonParser parser, Request request, Set<String> given)
            throws IOException {
        if (parser.currentToken() != JsonToken.VALUE_NULL) {
            String value = text(name, parser);
            if (!value.isBlank() && !given.add(name)) {
                throw new BadInputException(Words.quote(name) + " is given twice");
            }
            request.set(name, value);
        }
    }

    private static Set<String> names(JsonParser parser) throws IOException {
        expect(parser, JsonToken.START_ARRAY, "rules must be a list of names");
        Set<String> names = new HashSet<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            names.add(text("rules", parser));
        }
        if (names.isEmpty()) {
            throw new BadInputException("rules must name at least one rule; leave it out for all of them");
        }
        return names;
    }

    private static String text(String field, JsonParser parser) throws IOException {
        if (parser.currentToken() != JsonToken.VALUE_STRING && parser.currentToken() != JsonToken.VALUE_NUMBER_INT) {
            throw new BadInputException(Words.quote(field) + " must be text or a whole number");
        }
        return parser.getText();
    }

    private static long cost(JsonParser parser) throws IOException {
        return whole("cost", parser.currentToken().isNumeric() ? parser.getDoubleValue() : -1, 0, Limit.MAX_COUNT);
    }

    /** Checks that the number is whole and in range. It takes a double because many languages write 2 as 2.0. */
    static long whole(String field, double number, long min, long max) {
        if (number < min || number > max || number != Math.rint(number)) {
            throw new BadInputException(field + " must be a whole number from " + min + " to " + max);
        }
        return (long) number;
    }

    private static void expect(JsonParser parser, JsonToken token, String otherwise) {
        if (parser.currentToken() != token) {
            throw new BadInputException(otherwise);
        }
    }
}
