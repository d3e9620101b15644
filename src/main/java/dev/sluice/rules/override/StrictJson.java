package dev.sluice.rules.override;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.sluice.support.text.BadInputException;
import java.io.IOException;

/** Reads JSON that can mean only one thing: no field is repeated, and nothing follows the value. */
public final class StrictJson {
    public static final ObjectMapper JSON = JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private StrictJson() {}

    /** Reads the body of a call. Throws {@link BadInputException}. */
    public static JsonNode body(byte[] json) {
        try {
            return JSON.readTree(json);
        } catch (IOException e) {
            throw new BadInputException("Malformed JSON");
        }
    }
}
