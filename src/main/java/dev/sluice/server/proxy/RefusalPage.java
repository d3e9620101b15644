package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The small page that a browser gets in place of JSON. */
final class RefusalPage {
    private static final Pattern QUALITY = Pattern.compile(";\\s*q=([01](\\.\\d*)?)");
    private static final String PAGE = """
            <!doctype html>
            <html lang="en">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta name="color-scheme" content="light dark">
            <title>%1$s</title>
            <body style="font: 1.1rem/1.5 system-ui, sans-serif; max-width: 34rem; margin: 15vh auto; padding: 0 1rem">
            <h1>%1$s</h1>
            %2$s
            </html>
            """;

    private RefusalPage() {}

    /** Whether an {@code Accept} header names HTML and ranks it above JSON. On a tie, the first type listed wins. */
    static boolean isPreferredBy(String accept) {
        double best = 0;
        boolean html = false;
        for (String range : accept.toLowerCase(Locale.ROOT).split(",", -1)) {
            String type = range.split(";", 2)[0].strip();
            Matcher given = QUALITY.matcher(range);
            double quality = given.find() ? Double.parseDouble(given.group(1)) : 1;
            boolean wildcard = type.equals("*/*") || type.equals("application/*");
            // A wildcard yields to a type that is named with the same quality.
            double rank = wildcard ? quality - 0.0001 : quality;
            if (rank > best && (wildcard || type.equals("text/html") || type.equals("application/json"))) {
                best = rank;
                html = type.equals("text/html");
            }
        }
        return html;
    }

    /** Renders the page. A wait of 0 means that there is no retry time to show. */
    static byte[] of(String message, long waitSeconds) {
        String text = message.replace("&", "&amp;").replace("<", "&lt;");
        return PAGE.formatted(text, waitSeconds == 0 ? "" : "<p>Please try again in " + inWords(waitSeconds) + ".</p>")
                .getBytes(UTF_8);
    }

    /** The time is rounded up, so that a reader who waits that long gets in. */
    private static String inWords(long seconds) {
        if (seconds < 120) {
            return seconds == 1 ? "1 second" : seconds + " seconds";
        } else if (seconds < 2 * 3_600) {
            return (seconds + 59) / 60 + " minutes";
        }
        return seconds <= 2 * 86_400 ? (seconds + 3_599) / 3_600 + " hours" : (seconds + 86_399) / 86_400 + " days";
    }
}
