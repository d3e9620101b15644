package dev.sluice.http;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import io.vertx.core.http.HttpHeaders;

/** Helps to write the small JSON bodies that are put together as strings. */
public final class JsonText {
    public static final CharSequence CONTENT_TYPE = HttpHeaders.createOptimized("Content-Type");
    public static final CharSequence MEDIA_TYPE = HttpHeaders.createOptimized("application/json");

    private JsonText() {}

    static String quote(String text) {
        return '"' + escape(text) + '"';
    }

    public static String escape(String text) {
        return new String(JsonStringEncoder.getInstance().quoteAsString(text));
    }
}
