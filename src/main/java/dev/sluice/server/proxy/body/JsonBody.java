package dev.sluice.server.proxy.body;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import dev.sluice.server.proxy.llm.LlmCall;
import dev.sluice.support.text.BadInputException;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds fields in a JSON body. */
final class JsonBody {
    private static final int MAX_DEPTH = 200;

    /** Stands in for any string that {@link Fields} refuses for its length. */
    private static final String TOO_LONG = "x".repeat(Fields.MAX_VALUE_LENGTH + 1);

    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxNestingDepth(MAX_DEPTH).build())
            .build();

    private final JsonParser json;
    private final Fields fields;
    private final @Nullable LlmCall call;

    private JsonBody(JsonParser json, Fields fields, @Nullable LlmCall call) {
        this.json = json;
        this.fields = fields;
        this.call = call;
    }

    /** If there is a {@code call}, it is shown every token. */
    static void read(byte[] body, Fields fields, @Nullable LlmCall call) {
        // Each body gets its own factory, because a shared one would keep the field names of all bodies.
        try (JsonParser json = JSON.copy().createParser(body)) {
            JsonBody reader = new JsonBody(json, fields, call);
            JsonToken first = json.nextToken();
            if (first == JsonToken.START_OBJECT) {
                reader.readObject(List.of());
            } else if (first == JsonToken.START_ARRAY) {
                json.skipChildren();
                // Reject arrays, because each item of a batch could have its own value for the field.
                throw new BadInputException("The body must be a JSON object, not a list");
            }
            if (json.nextToken() != null) {
                throw new BadInputException("The body has something after its JSON value");
            }
        } catch (StreamConstraintsException e) {
            throw new BadInputException("The body has more than " + MAX_DEPTH
                    + " levels of nesting, or a name or a number that is far too long");
        } catch (IOException e) {
            // Do not pass on the parser's message, because it quotes the body, which may contain a password.
            throw new BadInputException("The body is not valid JSON");
        }
    }

    private JsonToken next() throws IOException {
        JsonToken token = json.nextToken();
        if (call != null) {
            call.onToken(json);
        }
        return token;
    }

    private void readObject(List<String> outer) throws IOException {
        while (next() == JsonToken.FIELD_NAME) {
            List<String> path = new ArrayList<>(outer);
            fields.checkName(json.currentName());
            path.add(Fields.step(json.currentName()));
            JsonToken token = next();
            if (fields.wants(path)) {
                fields.add(path, text());
            }
            if (token == JsonToken.START_OBJECT && fields.wantsSomethingIn(path)) {
                readObject(path);
            }
            while (json.getParsingContext().getNestingDepth() > path.size()) {
                next();
            }
        }
    }

    /**
     * Returns a string, number or boolean as text. A null is empty, which means absent. Numbers are normalized, so {@code 1e2} and {@code 100.0} both give
     * {@code 100}.
     */
    private @Nullable String text() throws IOException {
        return switch (json.currentToken()) {
            // A value that is too long is only refused, so copying megabytes of it into a string would waste the heap.
            case VALUE_STRING -> json.getTextLength() > Fields.MAX_VALUE_LENGTH ? TOO_LONG : json.getText();
            case VALUE_TRUE, VALUE_FALSE -> json.getText();
            case VALUE_NULL -> "";
            case VALUE_NUMBER_INT -> json.getBigIntegerValue().toString();
            case VALUE_NUMBER_FLOAT ->
                Double.isFinite(json.getDoubleValue())
                        ? BigDecimal.valueOf(json.getDoubleValue())
                                .stripTrailingZeros()
                                .toPlainString()
                        : null;
            default -> null;
        };
    }
}
