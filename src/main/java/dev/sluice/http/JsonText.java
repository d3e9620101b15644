package dev.sluice.http;

import com.fasterxml.jackson.core.io.JsonStringEncoder;

/** Helps to write the small JSON bodies that are put together as strings. */
public final class JsonText {

    private JsonText() {}

    static String quote(String text) {
        return '"' + escape(text) + '"';
    }

    public static String escape(String text) {
        return new String(JsonStringEncoder.getInstance().quoteAsString(text));
    }
}
